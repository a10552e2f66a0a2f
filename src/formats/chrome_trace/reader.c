#include "formats/chrome_trace/reader.h"
#include "formats/chrome_trace/chrome_trace.h"
#include "formats/json_format.h"
#include "profile/builder.h"
#include <inttypes.h>

/// A start time that is further than this from its event's is on another clock.
enum { MAX_START_DELAY_NS = 1000000000 };

static void sonde_trace_reader_deinit(struct sonde_trace_reader *reader)
{
	sonde_spool_clear(&reader->frame_samples, &reader->v8.store);
	sonde_json_reader_deinit(&reader->json);
	sonde_v8_reader_deinit(&reader->v8);
	sonde_task_table_deinit(&reader->tasks);
	sonde_vector_deinit(&reader->event.fields);
	sonde_buffer_deinit(&reader->event.texts);
	sonde_buffer_deinit(&reader->event.id_text);
	sonde_buffer_deinit(&reader->path);
	sonde_map_deinit(&reader->recording_of_key);
	sonde_map_deinit(&reader->counter_of_key);
	sonde_map_deinit(&reader->half_of_key);
	sonde_vector_each(half, &reader->halves)
		free((void *)half->marker.fields);
	sonde_vector_deinit(&reader->halves);
}

static const struct sonde_field *find_field(const struct sonde_trace_reader *reader,
					    const char *key)
{
	sonde_vector_each(field, &reader->event.fields)
		if (strcmp(sonde_profile_text(reader->profile, field->key), key) == 0)
			return field;
	return NULL;
}

static int64_t time_field(const struct sonde_trace_reader *reader, const char *key)
{
	const struct sonde_field *field = find_field(reader, key);
	int64_t time_ns;
	if (field && field->type == SONDE_FIELD_INTEGER &&
	    !__builtin_mul_overflow(field->integer, 1000, &time_ns))
		return time_ns;
	if (field && field->type == SONDE_FIELD_REAL && field->real >= 0 && field->real < 9e15)
		return (int64_t)(field->real * 1000);
	return SONDE_NO_TIME;
}

/// Every process counts its profiles from 1.
static uint64_t recording_key(const struct sonde_trace_event *event)
{
	return sonde_trace_mix(event->id, (uint64_t)event->pid);
}

static uint32_t add_recording(struct sonde_trace_reader *reader)
{
	uint32_t id = sonde_v8_add_recording(&reader->v8, 0);
	sonde_map_set(&reader->recording_of_key, recording_key(&reader->event), id);
	return id;
}

static void start_recording(struct sonde_trace_reader *reader)
{
	uint32_t id = sonde_map_get(&reader->recording_of_key, recording_key(&reader->event));
	// Traces that were joined may use an id again.
	if (!id || reader->v8.recordings.items[id].is_announced)
		id = add_recording(reader);
	struct sonde_v8_recording *recording = &reader->v8.recordings.items[id];
	int64_t start_ns = time_field(reader, "data.startTime"), event_ns = reader->event.time_ns;
	recording->is_announced = true;
	recording->thread = sonde_trace_thread(reader);
	recording->start_ns = start_ns == SONDE_NO_TIME ? event_ns : start_ns;
	if (start_ns != SONDE_NO_TIME && event_ns > 0) {
		int64_t offset_ns = sonde_saturating_add(event_ns, -start_ns);
		if (offset_ns > MAX_START_DELAY_NS || offset_ns < -MAX_START_DELAY_NS) {
			recording->start_ns = event_ns;
			recording->clock_offset_ns = offset_ns;
		}
	}
	sonde_v8_keep_part(&reader->v8, id, event_ns);
}

static void add_chunk(struct sonde_trace_reader *reader)
{
	uint32_t id = sonde_map_get(&reader->recording_of_key, recording_key(&reader->event));
	if (!id) {
		// Mostly this is the sampler's thread, which stands until the Profile event comes.
		id = add_recording(reader);
		reader->v8.recordings.items[id].thread = sonde_trace_thread(reader);
	}
	reader->v8.part.end_ns = time_field(reader, "data.endTime");
	sonde_v8_keep_part(&reader->v8, id, reader->event.time_ns);
}

static void add_metadata(struct sonde_trace_reader *reader, struct sonde_string kind)
{
	struct sonde_profile *profile = reader->profile;
	const struct sonde_field *field = find_field(reader, "name");
	if (!field || field->type != SONDE_FIELD_TEXT)
		return;
	uint32_t name = sonde_profile_bytes(profile, field->text.text, field->text.size);
	if (sonde_string_is(kind, "thread_name")) {
		uint32_t thread = sonde_trace_thread(reader);
		profile->threads.items[thread].name = thread ? name : 0;
	} else if (sonde_string_is(kind, "process_name")) {
		uint32_t process = sonde_task_table_process(&reader->tasks, reader->event.pid);
		profile->processes.items[process].name = process ? name : 0;
	}
}

static void add_event(struct sonde_trace_reader *reader)
{
	const struct sonde_trace_event *event = &reader->event;
	const struct sonde_strings *strings = &reader->profile->strings;
	struct sonde_string name = sonde_strings_get(strings, event->name);
	struct sonde_string category = sonde_strings_get(strings, event->category);
	bool has_nodes = reader->v8.forest.nodes.count > reader->v8.part.first_node;
	// Of an event that is cut off, samples are kept if it is known whose they are.
	bool is_whole = !reader->json.has_stopped, has_owner = event->pid != SONDE_NO_NUMBER;
	if (sonde_string_is(name, "ProfileChunk") && (is_whole || (has_owner && event->has_id)))
		add_chunk(reader);
	else if (has_nodes && sonde_string_is(name, "CpuProfile"))
		sonde_v8_keep_whole(&reader->v8, sonde_trace_thread(reader));
	else if (!is_whole || sonde_string_is(category, SONDE_TRACE_SAMPLES_CATEGORY))
		return;
	// A program may well call one of its own spans "Profile".
	else if (sonde_string_is(name, "Profile") &&
		 (event->phase == 'P' || (event->has_id && find_field(reader, "data.startTime") &&
					  !strstr(category.text, "user_timing"))))
		start_recording(reader);
	else if (event->phase == 'M')
		add_metadata(reader, name);
	else if (event->phase == 'P' && event->frame_id != SONDE_V8_NO_ID)
		sonde_trace_keep_frame_sample(reader);
	else if (!sonde_trace_add_marker(reader))
		++*sonde_profile_loss(reader->profile, SONDE_LOSS_RECORDS,
				      "trace events without a time, or of an unknown kind");
}

/// False if the text ends or goes wrong inside an event.
static bool read_events(struct sonde_trace_reader *reader)
{
	sonde_json_each_item(&reader->json) {
		sonde_trace_read_event(reader);
		add_event(reader);
		if (reader->json.has_stopped)
			return false;
		reader->event_count++;
	}
	return true;
}

static void read_object(struct sonde_trace_reader *reader)
{
	struct sonde_json_reader *json = &reader->json;
	sonde_json_each_key(json, key) {
		if (sonde_string_is(key, "traceEvents")) {
			read_events(reader);
		} else if (sonde_string_is(key, "stackFrames")) {
			sonde_trace_read_frames(reader);
		} else if (sonde_string_is(key, "samples")) {
			sonde_json_each_item(json) {
				sonde_trace_read_event(reader);
				if (!json->has_stopped)
					sonde_trace_keep_frame_sample(reader);
			}
		} else {
			sonde_json_skip(json);
		}
	}
}

static struct sonde_error *no_samples_error(uint64_t event_count)
{
	return sonde_error_advise(
		sonde_error_new("it is a Chrome trace of %" PRIu64 " event%s, but holds no samples",
				event_count, event_count == 1 ? "" : "s"),
		"Record in DevTools' Performance panel with JavaScript samples on, or trace the "
		"category disabled-by-default-v8.cpu_profiler. For node, use --cpu-prof.");
}

struct sonde_error *sonde_chrome_trace_read(struct sonde_input *input,
					    const struct sonde_read_options *options,
					    struct sonde_profile *profile)
{
	SONDE_SCOPED(sonde_trace_reader)
	reader = { profile, sonde_json_reader_of(input), sonde_v8_reader_of(profile), { profile } };
	struct sonde_json_reader *json = &reader.json;
	// The format lets a bare array end without its bracket.
	bool may_end_here = false;
	if (sonde_json_peek(json) == SONDE_JSON_ARRAY)
		may_end_here = read_events(&reader);
	else
		read_object(&reader);
	if (json->has_stopped && !json->is_cut)
		return sonde_json_error(json);
	SONDE_TRY(sonde_v8_add_samples(&reader.v8));
	sonde_trace_add_frame_samples(&reader);
	sonde_trace_finish_markers(&reader);
	bool has_samples = sonde_profile_row_count(profile) > 0;
	if (!(json->is_cut && may_end_here))
		SONDE_TRY(sonde_json_conclude(json, has_samples, options->notices));
	sonde_v8_sink_finish(&reader.v8.sink, options->notices);
	return has_samples ? NULL : no_samples_error(reader.event_count);
}
