// Track events: slices and instants become markers, and counter tracks counters.
#include "formats/perfetto/reader.h"
#include "profile/builder.h"

/// Also what ends a cycle of parents.
enum { MAX_TRACK_DEPTH = 32 };

static struct perfetto_track *track_of(struct perfetto_reader *reader, uint64_t uuid)
{
	uint32_t id =
		sonde_map_intern(&reader->track_ids, uuid, (uint32_t)reader->tracks.count + 1);
	sonde_vector_extend(&reader->tracks, id);
	return &reader->tracks.items[id - 1];
}

static void read_counter(struct perfetto_reader *reader, struct sonde_cursor message,
			 struct perfetto_track *track)
{
	struct sonde_proto_scalars fields = sonde_proto_scalars_of(message);
	uint64_t unit = fields.values[COUNTER_UNIT];
	track->is_counter = true;
	track->is_incremental = fields.values[COUNTER_INCREMENTAL];
	track->multiplier = (int64_t)fields.values[COUNTER_MULTIPLIER];
	track->unit = perfetto_text_in(reader, message, COUNTER_UNIT_NAME);
	if (!track->unit && unit < SONDE_COUNT(sonde_perfetto_units))
		track->unit = sonde_profile_string(reader->profile, sonde_perfetto_units[unit]);
}

void sonde_perfetto_read_track(struct perfetto_reader *reader, struct sonde_cursor message)
{
	struct perfetto_track *track =
		track_of(reader, sonde_proto_scalars_of(message).values[TRACK_UUID]);
	sonde_proto_each(field, &message) {
		if (field.number == TRACK_PARENT)
			track->parent = field.value;
		else if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME)
			track->name = perfetto_text(reader, field.bytes);
		else if (field.number == TRACK_PROCESS)
			track->process = sonde_perfetto_read_process(reader, field.bytes);
		else if (field.number == TRACK_THREAD)
			track->thread = sonde_perfetto_read_thread(reader, field.bytes);
		else if (field.number == TRACK_COUNTER)
			read_counter(reader, field.bytes, track);
	}
	reader->sequence->thread = reader->sequence->thread ?: track->thread;
}

static double real_of(uint64_t bits)
{
	double real;
	memcpy(&real, &bits, sizeof real);
	return real;
}

static void read_annotation(struct perfetto_reader *reader, struct sonde_cursor message)
{
	struct sonde_profile *profile = reader->profile;
	struct sonde_field result = { 0 };
	uint32_t text = 0;
	bool has_value = false;
	sonde_proto_each(field, &message) {
		if (field.number == ANNOTATION_NAME) {
			result.key = perfetto_text(reader, field.bytes);
			continue;
		}
		if (field.number == ANNOTATION_NAME_IID) {
			result.key = sonde_perfetto_string(reader, INTERNED_ANNOTATION_NAME,
							   field.value);
			continue;
		}
		if (field.number == ANNOTATION_UNSIGNED || field.number == ANNOTATION_INTEGER)
			result = (struct sonde_field){ result.key, SONDE_FIELD_INTEGER,
						       .integer = (int64_t)field.value };
		else if (field.number == ANNOTATION_REAL)
			result = (struct sonde_field){ result.key, SONDE_FIELD_REAL,
						       .real = real_of(field.value) };
		else if (field.number == ANNOTATION_BOOL)
			text = sonde_profile_string(profile, field.value ? "true" : "false");
		else if (field.number == ANNOTATION_TEXT)
			text = perfetto_text(reader, field.bytes);
		else if (field.number == ANNOTATION_TEXT_IID)
			text = sonde_perfetto_string(reader, INTERNED_ANNOTATION_TEXT, field.value);
		else
			continue;
		has_value = true;
	}
	if (result.type == SONDE_FIELD_TEXT)
		result.text = sonde_strings_get(&profile->strings, text);
	if (has_value)
		sonde_vector_push(&reader->fields, result);
}

void sonde_perfetto_read_event(struct perfetto_reader *reader, struct sonde_cursor message)
{
	struct perfetto_event event = { reader->time, reader->sequence->default_track,
					.first_field = reader->fields.count,
					.position = reader->events.count,
					.thread = reader->sequence->thread };
	sonde_proto_each(field, &message) {
		uint64_t iid;
		if (field.number == EVENT_TYPE)
			event.type = (uint32_t)field.value;
		else if (field.number == EVENT_TRACK)
			event.track = field.value;
		else if (field.number == EVENT_NAME)
			event.name = perfetto_text(reader, field.bytes);
		else if (field.number == EVENT_NAME_IID)
			event.name =
				sonde_perfetto_string(reader, INTERNED_EVENT_NAME, field.value);
		else if (field.number == EVENT_CATEGORY)
			event.category = perfetto_text(reader, field.bytes);
		else if (field.number == EVENT_CATEGORY_IID &&
			 sonde_proto_next_varint(&field, &iid))
			event.category = sonde_perfetto_string(reader, INTERNED_CATEGORY, iid);
		else if (field.number == EVENT_CALLSTACK)
			event.stack = sonde_perfetto_stack(reader, field.value, false);
		else if (field.number == EVENT_INTEGER)
			event.value = (double)(int64_t)field.value;
		else if (field.number == EVENT_REAL)
			event.value = real_of(field.value);
		else if (field.number == EVENT_ANNOTATION)
			read_annotation(reader, field.bytes);
	}
	event.field_count = reader->fields.count - event.first_field;
	if (event.type >= TYPE_BEGIN && event.type <= TYPE_COUNTER &&
	    event.time.ns != SONDE_NO_TIME)
		sonde_vector_push(&reader->events, event);
	else
		reader->fields.count = event.first_field;
}

/// The nearest thread or process above the track.
static struct perfetto_track owner_of(struct perfetto_reader *reader, uint64_t uuid)
{
	struct perfetto_track track = *track_of(reader, uuid);
	for (int depth = 0;
	     depth < MAX_TRACK_DEPTH && track.parent && !track.thread && !track.process; depth++)
		track = *track_of(reader, track.parent);
	if (track.thread)
		track.process = reader->profile->threads.items[track.thread].process;
	return track;
}

static void add_marker(struct perfetto_reader *reader, const struct perfetto_event *event,
		       int64_t end_ns)
{
	struct perfetto_track owner = owner_of(reader, event->track);
	int64_t pid = reader->profile->processes.items[owner.process].pid;
	struct sonde_marker marker = {
		event->time.ns, end_ns,		 event->track ? owner.thread : event->thread,
		event->name,	event->category, event->stack
	};
	// What belongs to a whole process goes to its main thread.
	if (!marker.thread)
		marker.thread = sonde_task_table_thread(&reader->tasks, pid, pid);
	marker.field_count = event->field_count;
	marker.fields = event->field_count ? &reader->fields.items[event->first_field] : NULL;
	sonde_profile_add_marker(reader->profile, &marker);
}

static void add_point(struct perfetto_reader *reader, const struct perfetto_event *event)
{
	struct sonde_profile *profile = reader->profile;
	uint32_t process = owner_of(reader, event->track).process;
	struct perfetto_track *track = track_of(reader, event->track);
	if (!track->is_counter)
		return;
	if (!track->counter)
		track->counter =
			1 + sonde_profile_add_counter(profile, process,
						      sonde_profile_text(profile, track->name),
						      sonde_profile_text(profile, track->unit));
	struct sonde_counter *counter = &profile->counters.items[track->counter - 1];
	struct sonde_counter_point point = { event->time.ns,
					     event->value * (double)(track->multiplier ?: 1) };
	if (track->is_incremental && counter->points.count > 0)
		point.value += sonde_vector_last(&counter->points).value;
	sonde_vector_push(&counter->points, point);
}

static int compare_events(const void *a, const void *b)
{
	const struct perfetto_event *left = a, *right = b;
	return SONDE_COMPARE(left->time.ns, right->time.ns)
		       ?: SONDE_COMPARE(left->position, right->position);
}

void sonde_perfetto_apply_events(struct perfetto_reader *reader)
{
	sonde_vector_each(event, &reader->events)
		event->time.ns =
			SONDE_MAX(sonde_perfetto_nanoseconds(reader, event->time), -INT64_MAX);
	sonde_vector_sort(&reader->events, compare_events);
	sonde_vector_each(event, &reader->events) {
		// Events without a track are on that of their sequence's thread.
		struct perfetto_track *track =
			track_of(reader, event->track ?: ~(uint64_t)event->thread);
		if (event->type == TYPE_BEGIN) {
			event->outer = track->innermost;
			track->innermost = (uint32_t)(event - reader->events.items) + 1;
		} else if (event->type == TYPE_END && track->innermost) {
			struct perfetto_event *begin = &reader->events.items[track->innermost - 1];
			track->innermost = begin->outer;
			begin->type = TYPE_END;
			add_marker(reader, begin, event->time.ns);
		} else if (event->type == TYPE_INSTANT) {
			add_marker(reader, event, SONDE_NO_TIME);
		} else if (event->type == TYPE_COUNTER) {
			add_point(reader, event);
		}
	}
	// A slice that never ended becomes an instant.
	sonde_vector_each(event, &reader->events)
		if (event->type == TYPE_BEGIN)
			add_marker(reader, event, SONDE_NO_TIME);
}
