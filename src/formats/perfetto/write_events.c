// Markers and counters as track events. The slices of a track must nest, so a thread's markers
// are spread over as many tracks as that takes.
#include "formats/perfetto/writer.h"
#include "profile/markers.h"

/// Only this many tracks are tried for a marker before it gets one of its own.
enum { MAX_LANES = 64 };

struct slice {
	int64_t start_ns, end_ns;
	/// Where its event's fields are in `bodies`.
	size_t offset, size;
	uint32_t stack;
};

struct lane {
	uint64_t track;
	/// When the open slices end, outermost first.
	SONDE_VECTOR(int64_t) ends;
};

static uint64_t process_track(uint32_t process)
{
	return (uint64_t)process + 1;
}

/// Begins a packet with a new track. The caller ends both messages.
static size_t begin_track(struct perfetto_writer *writer, uint64_t uuid, uint64_t parent,
			  size_t *packet)
{
	*packet = sonde_perfetto_begin_packet(writer, SONDE_NO_TIME);
	size_t start = sonde_proto_begin(writer->out, PACKET_TRACK);
	sonde_proto_add_varint(writer->out, TRACK_UUID, uuid);
	sonde_proto_add_nonzero(writer->out, TRACK_PARENT, parent);
	return start;
}

static void end_track(struct perfetto_writer *writer, size_t packet, size_t track, size_t inner)
{
	if (inner)
		sonde_proto_end(writer->out, inner);
	sonde_proto_end(writer->out, track);
	perfetto_end_packet(writer, packet);
}

static void write_process_track(struct perfetto_writer *writer, uint32_t process)
{
	size_t packet, track = begin_track(writer, process_track(process), 0, &packet);
	size_t inner = sonde_proto_begin(writer->out, TRACK_PROCESS);
	sonde_proto_add_varint(writer->out, PROCESS_PID, writer->pids[process]);
	perfetto_add_text(writer, writer->out, PROCESS_NAME,
			  writer->profile->processes.items[process].name);
	end_track(writer, packet, track, inner);
}

static uint64_t write_thread_track(struct perfetto_writer *writer, uint32_t id)
{
	const struct sonde_thread *thread = &writer->profile->threads.items[id];
	size_t packet, track = begin_track(writer, ++writer->last_track, 0, &packet);
	size_t inner = sonde_proto_begin(writer->out, TRACK_THREAD);
	sonde_proto_add_varint(writer->out, THREAD_PID, writer->pids[thread->process]);
	sonde_proto_add_varint(writer->out, THREAD_TID, writer->tids[id]);
	perfetto_add_text(writer, writer->out, THREAD_NAME, thread->name);
	end_track(writer, packet, track, inner);
	return writer->last_track;
}

static uint64_t write_extra_track(struct perfetto_writer *writer, uint64_t parent)
{
	size_t packet, track = begin_track(writer, ++writer->last_track, parent, &packet);
	sonde_proto_add_bytes(writer->out, TRACK_NAME, "Markers", strlen("Markers"));
	end_track(writer, packet, track, 0);
	return writer->last_track;
}

static void write_event(struct perfetto_writer *writer, int64_t time_ns, uint64_t track, int type,
			const uint8_t *body, size_t size, uint32_t stack)
{
	uint64_t callstack = stack ? sonde_perfetto_intern_stack(writer, stack) : 0;
	size_t packet = sonde_perfetto_begin_packet(writer, time_ns);
	size_t start = sonde_proto_begin(writer->out, PACKET_TRACK_EVENT);
	sonde_proto_add_varint(writer->out, EVENT_TYPE, (uint64_t)type);
	sonde_proto_add_varint(writer->out, EVENT_TRACK, track);
	sonde_proto_add_nonzero(writer->out, EVENT_CALLSTACK, callstack);
	sonde_buffer_add(writer->out, body, size);
	sonde_proto_end(writer->out, start);
	perfetto_end_packet(writer, packet);
}

static void add_real(struct sonde_buffer *out, uint32_t number, double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof bits);
	sonde_proto_add_fixed64(out, number, bits);
}

static void add_body(struct perfetto_writer *writer, struct sonde_buffer *out,
		     const struct sonde_marker *marker)
{
	perfetto_add_text(writer, out, EVENT_NAME, marker->name);
	perfetto_add_text(writer, out, EVENT_CATEGORY, marker->category);
	for (size_t i = 0; i < marker->field_count; i++) {
		const struct sonde_field *field = &marker->fields[i];
		size_t start = sonde_proto_begin(out, EVENT_ANNOTATION);
		perfetto_add_text(writer, out, ANNOTATION_NAME, field->key);
		if (field->type == SONDE_FIELD_TEXT)
			sonde_proto_add_string(out, ANNOTATION_TEXT, field->text.text,
					       field->text.size);
		else if (field->type == SONDE_FIELD_INTEGER)
			sonde_proto_add_varint(out, ANNOTATION_INTEGER, (uint64_t)field->integer);
		else
			add_real(out, ANNOTATION_REAL, field->real);
		sonde_proto_end(out, start);
	}
}

static void end_slices(struct perfetto_writer *writer, struct lane *lane, int64_t until_ns)
{
	for (; lane->ends.count > 0 && sonde_vector_last(&lane->ends) <= until_ns;
	     lane->ends.count--)
		write_event(writer, sonde_vector_last(&lane->ends), lane->track, TYPE_END, NULL, 0,
			    0);
}

/// The first lane in which the slice nests.
static struct lane *lane_for(struct perfetto_writer *writer, struct lane *lanes,
			     const struct slice *slice)
{
	struct lane *lane = lanes;
	for (; lane < lanes + MAX_LANES - 1 && lane->track; lane++) {
		end_slices(writer, lane, slice->start_ns);
		if (lane->ends.count == 0 || slice->end_ns <= sonde_vector_last(&lane->ends))
			return lane;
	}
	end_slices(writer, lane, INT64_MAX);
	lane->track = write_extra_track(writer, lanes[0].track);
	return lane;
}

static int compare_slices(const void *a, const void *b)
{
	const struct slice *left = a, *right = b;
	return SONDE_COMPARE(left->start_ns, right->start_ns)
		       ?: SONDE_COMPARE(right->end_ns, left->end_ns)
		       ?: SONDE_COMPARE(left->offset, right->offset);
}

static void write_markers(struct perfetto_writer *writer, uint32_t thread)
{
	SONDE_AUTO_VECTOR(struct slice) slices = { 0 };
	SONDE_SCOPED(sonde_buffer) bodies = { 0 };
	sonde_buffer_reserve(&bodies, 1);
	SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(writer->profile, thread);
	for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));) {
		struct slice slice = { marker->start_ns, marker->end_ns, bodies.size, 0,
				       marker->stack };
		add_body(writer, &bodies, marker);
		slice.size = bodies.size - slice.offset;
		sonde_vector_push(&slices, slice);
	}
	sonde_vector_sort(&slices, compare_slices);
	struct lane lanes[MAX_LANES] = { { write_thread_track(writer, thread) } };
	sonde_vector_each(slice, &slices) {
		struct lane *lane = lane_for(writer, lanes, slice);
		bool is_span = slice->end_ns != SONDE_NO_TIME && slice->end_ns >= slice->start_ns;
		write_event(writer, slice->start_ns, lane->track,
			    is_span ? TYPE_BEGIN : TYPE_INSTANT, bodies.data + slice->offset,
			    slice->size, slice->stack);
		if (is_span)
			sonde_vector_push(&lane->ends, slice->end_ns);
	}
	for (size_t i = 0; i < MAX_LANES; i++) {
		end_slices(writer, &lanes[i], INT64_MAX);
		free(lanes[i].ends.items);
	}
}

static void write_counter(struct perfetto_writer *writer, const struct sonde_counter *counter)
{
	if (counter->process)
		write_process_track(writer, counter->process);
	uint64_t uuid = ++writer->last_track;
	size_t packet;
	size_t track = begin_track(writer, uuid,
				   counter->process ? process_track(counter->process) : 0, &packet);
	perfetto_add_text(writer, writer->out, TRACK_NAME, counter->name);
	size_t inner = sonde_proto_begin(writer->out, TRACK_COUNTER), unit = 0;
	for (size_t i = 1; i < SONDE_COUNT(sonde_perfetto_units); i++)
		if (strcmp(sonde_perfetto_units[i],
			   sonde_profile_text(writer->profile, counter->unit)) == 0)
			unit = i;
	sonde_proto_add_nonzero(writer->out, COUNTER_UNIT, unit);
	perfetto_add_text(writer, writer->out, COUNTER_UNIT_NAME, unit ? 0 : counter->unit);
	end_track(writer, packet, track, inner);
	SONDE_SCOPED(sonde_buffer) body = { 0 };
	sonde_vector_each(point, &counter->points) {
		body.size = 0;
		add_real(&body, EVENT_REAL, point->value);
		write_event(writer, point->time_ns, uuid, TYPE_COUNTER, body.data, body.size, 0);
	}
}

void sonde_perfetto_write_events(struct perfetto_writer *writer)
{
	const struct sonde_profile *profile = writer->profile;
	writer->last_track = process_track((uint32_t)profile->processes.count);
	for (uint32_t thread = 0; thread < profile->threads.count; thread++)
		if (profile->tracks.items[thread].marker_count > 0)
			write_markers(writer, thread);
	sonde_vector_each(counter, &profile->counters)
		write_counter(writer, counter);
}
