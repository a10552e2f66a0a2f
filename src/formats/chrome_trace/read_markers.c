#include "formats/chrome_trace/reader.h"
#include "profile/builder.h"
#include "profile/samples.h"

/// While this many spans wait for their other half, further halves become instants.
enum { MAX_HALVES = 1 << 19 };

static struct sonde_marker marker_of(struct sonde_trace_reader *reader)
{
	const struct sonde_trace_event *event = &reader->event;
	return (struct sonde_marker){ .start_ns = event->time_ns,
				      .end_ns = SONDE_NO_TIME,
				      .thread = sonde_trace_thread(reader),
				      .name = event->name,
				      .category = event->category,
				      .fields = event->fields.items,
				      .field_count = event->fields.count };
}

static struct sonde_field *copy_fields(const struct sonde_trace_event *event)
{
	size_t count = event->fields.count;
	if (count == 0)
		return NULL;
	struct sonde_field *fields = sonde_alloc(1, count * sizeof *fields + event->texts.size);
	char *texts = memcpy(fields + count, event->texts.data, event->texts.size);
	for (size_t i = 0; i < count; i++) {
		fields[i] = event->fields.items[i];
		if (fields[i].type == SONDE_FIELD_TEXT)
			fields[i].text.text =
				texts + (fields[i].text.text - (const char *)event->texts.data);
	}
	return fields;
}

static void hold_half(struct sonde_trace_reader *reader, uint64_t key, bool is_end)
{
	struct sonde_marker marker = marker_of(reader);
	if (!reader->free_half && reader->halves.count > MAX_HALVES) {
		sonde_profile_add_marker(reader->profile, &marker);
		return;
	}
	uint32_t slot = reader->free_half ?: (uint32_t)SONDE_MAX(reader->halves.count, 1);
	sonde_vector_extend(&reader->halves, slot + 1);
	reader->free_half = reader->halves.items[slot].next;
	marker.fields = copy_fields(&reader->event);
	reader->halves.items[slot] =
		(struct sonde_trace_half){ marker, sonde_map_get(&reader->half_of_key, key), true,
					   is_end };
	sonde_map_set(&reader->half_of_key, key, slot);
}

/// The span has the fields of both. Where they share a key, the end's value counts.
static void add_span(struct sonde_profile *profile, struct sonde_marker begin,
		     struct sonde_marker end)
{
	SONDE_AUTO_VECTOR(struct sonde_field) fields = { 0 };
	if (end.field_count > 0) {
		for (size_t i = 0; i < begin.field_count; i++)
			sonde_vector_push(&fields, begin.fields[i]);
		for (size_t i = 0; i < end.field_count; i++) {
			size_t at = 0;
			while (at < fields.count && fields.items[at].key != end.fields[i].key)
				at++;
			sonde_vector_extend(&fields, at + 1);
			fields.items[at] = end.fields[i];
		}
		begin.fields = fields.items;
		begin.field_count = fields.count;
	}
	begin.end_ns = SONDE_MAX(begin.start_ns, end.start_ns);
	sonde_profile_add_marker(profile, &begin);
}

/// Events of different threads come in any order, so an end may precede its begin.
static void add_half(struct sonde_trace_reader *reader, uint64_t key, bool is_end)
{
	uint32_t slot = sonde_map_get(&reader->half_of_key, key);
	struct sonde_trace_half *half = slot ? &reader->halves.items[slot] : NULL;
	if (!half || half->is_end == is_end ||
	    (!is_end && half->marker.start_ns < reader->event.time_ns)) {
		hold_half(reader, key, is_end);
		return;
	}
	if (is_end)
		add_span(reader->profile, half->marker, marker_of(reader));
	else
		add_span(reader->profile, marker_of(reader), half->marker);
	sonde_map_set(&reader->half_of_key, key, half->next);
	free((void *)half->marker.fields);
	*half = (struct sonde_trace_half){ .next = reader->free_half };
	reader->free_half = slot;
}

static uint64_t async_key(const struct sonde_trace_event *event)
{
	uint64_t key = sonde_trace_mix(event->id, sonde_map_pair(event->name, event->category));
	return event->has_global_id ? key : sonde_trace_mix(key, (uint64_t)event->pid);
}

static uint32_t add_counter(struct sonde_trace_reader *reader, uint32_t series)
{
	struct sonde_profile *profile = reader->profile;
	struct sonde_trace_event *event = &reader->event;
	SONDE_SCOPED(sonde_buffer) name = { 0 };
	sonde_buffer_add_text(&name, sonde_profile_text(profile, event->name));
	if (event->has_id)
		sonde_buffer_printf(&name, " %s", sonde_buffer_text(&event->id_text));
	if (strcmp(sonde_profile_text(profile, series), "value") != 0)
		sonde_buffer_printf(&name, " %s", sonde_profile_text(profile, series));
	return sonde_profile_add_counter(profile,
					 sonde_task_table_process(&reader->tasks, event->pid),
					 sonde_buffer_text(&name), "");
}

/// Each numeric argument is a counter of its own.
static void add_counter_points(struct sonde_trace_reader *reader)
{
	struct sonde_profile *profile = reader->profile;
	const struct sonde_trace_event *event = &reader->event;
	sonde_vector_each(field, &event->fields) {
		if (field->type == SONDE_FIELD_TEXT)
			continue;
		uint64_t key = sonde_trace_mix(sonde_trace_mix(event->id, (uint64_t)event->pid),
					       sonde_map_pair(event->name, field->key));
		uint32_t counter = sonde_map_intern(&reader->counter_of_key, key,
						    (uint32_t)profile->counters.count + 1) -
				   1;
		if (counter == profile->counters.count)
			add_counter(reader, field->key);
		double value =
			field->type == SONDE_FIELD_REAL ? field->real : (double)field->integer;
		sonde_vector_push(&profile->counters.items[counter].points,
				  (struct sonde_counter_point){ event->time_ns, value });
		sonde_profile_cover(profile, event->time_ns);
	}
}

static void add_whole(struct sonde_trace_reader *reader, int64_t duration_ns)
{
	struct sonde_marker marker = marker_of(reader);
	if (duration_ns >= 0)
		marker.end_ns = sonde_saturating_add(marker.start_ns, duration_ns);
	sonde_profile_add_marker(reader->profile, &marker);
}

bool sonde_trace_add_marker(struct sonde_trace_reader *reader)
{
	const struct sonde_trace_event *event = &reader->event;
	if (event->time_ns == SONDE_NO_TIME)
		return false;
	switch (event->phase) {
	case 'X':
		add_whole(reader, event->duration_ns);
		return true;
	case 'B':
	case 'E':
		add_half(reader, sonde_trace_thread(reader), event->phase == 'E');
		return true;
	case 'b':
	case 'S':
		add_half(reader, async_key(event), false);
		return true;
	case 'e':
	case 'F':
		add_half(reader, async_key(event), true);
		return true;
	case 'C':
		add_counter_points(reader);
		return true;
	case 0:
		return false;
	default:
		if (strchr("IiRnTp", event->phase)) {
			add_whole(reader, -1);
			return true;
		}
		// Flows, objects, memory dumps, clock syncs and contexts have no place in the
		// model.
		return strchr("stfNODvVc()=", event->phase);
	}
}

static int compare_points(const void *a, const void *b)
{
	const struct sonde_counter_point *left = a, *right = b;
	return SONDE_COMPARE(left->time_ns, right->time_ns);
}

void sonde_trace_finish_markers(struct sonde_trace_reader *reader)
{
	struct sonde_profile *profile = reader->profile;
	sonde_vector_each(half, &reader->halves) {
		if (!half->is_used)
			continue;
		if (!half->is_end)
			half->marker.end_ns = SONDE_MAX(profile->end_ns, half->marker.start_ns);
		if (half->marker.name || !half->is_end)
			sonde_profile_add_marker(profile, &half->marker);
	}
	sonde_vector_each(counter, &profile->counters) {
		const struct sonde_counter_point *points = counter->points.items;
		size_t at = 1;
		while (at < counter->points.count && points[at - 1].time_ns <= points[at].time_ns)
			at++;
		if (at < counter->points.count)
			sonde_vector_sort(&counter->points, compare_points);
	}
}
