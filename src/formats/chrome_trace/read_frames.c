// The layout with "samples" and "stackFrames" at the top level, which Hermes writes.
#include "formats/chrome_trace/reader.h"
#include "formats/json_format.h"

struct frame_sample {
	int64_t pid, tid, time_ns, frame_id, weight;
};

static uint32_t frame_tree(struct sonde_trace_reader *reader)
{
	return reader->frame_tree = reader->frame_tree ?: sonde_v8_add_recording(&reader->v8, 0);
}

static void read_frame(struct sonde_trace_reader *reader, int64_t id)
{
	struct sonde_json_reader *json = &reader->json;
	struct sonde_v8_node node = { id, SONDE_V8_NO_ID, frame_tree(reader) };
	struct sonde_v8_call call = { 0 };
	sonde_json_each_key(json, key) {
		if (sonde_string_is(key, "name"))
			call.name = sonde_json_intern(json, &reader->profile->strings);
		else if (sonde_string_is(key, "category"))
			call.category = sonde_json_intern(json, &reader->profile->strings);
		else if (sonde_string_is(key, "parent"))
			node.parent_id = sonde_trace_read_frame_id(json);
		else
			sonde_json_skip(json);
	}
	if (json->has_stopped)
		return;
	node.location = sonde_v8_location(&reader->v8.forest, call);
	sonde_vector_push(&reader->v8.forest.nodes, node);
}

void sonde_trace_read_frames(struct sonde_trace_reader *reader)
{
	sonde_json_each_key(&reader->json, key)
		read_frame(reader, sonde_trace_frame_id(key));
}

void sonde_trace_keep_frame_sample(struct sonde_trace_reader *reader)
{
	const struct sonde_trace_event *event = &reader->event;
	struct frame_sample sample = { event->pid, event->tid, event->time_ns, event->frame_id,
				       event->weight };
	if (sample.weight <= 0)
		return;
	frame_tree(reader);
	sonde_buffer_add(&reader->frame_samples.tail, &sample, sizeof sample);
	sonde_spool_end_record(&reader->frame_samples, &reader->v8.store);
}

void sonde_trace_add_frame_samples(struct sonde_trace_reader *reader)
{
	struct sonde_profile *profile = reader->profile;
	// A sample need not name its process.
	SONDE_SCOPED(sonde_map) thread_of_tid = { 0 };
	for (uint32_t id = 1; id < profile->threads.count; id++)
		sonde_map_intern(&thread_of_tid, (uint64_t)profile->threads.items[id].tid, id);
	SONDE_AUTO_VECTOR(struct sonde_v8_queue) queues = { 0 };
	SONDE_SCOPED(sonde_spool_reader) in = { &reader->frame_samples, &reader->v8.store };
	for (struct frame_sample sample; sonde_spool_reader_has_record(&in);
	     in.at += sizeof sample) {
		memcpy(&sample, in.at, sizeof sample);
		uint32_t thread = sample.pid == SONDE_NO_NUMBER
					  ? sonde_map_get(&thread_of_tid, (uint64_t)sample.tid)
					  : 0;
		thread = thread ?: sonde_task_table_thread(&reader->tasks, sample.pid, sample.tid);
		sonde_vector_extend(&queues, thread + 1);
		queues.items[thread].thread = thread;
		struct sonde_v8_tick tick = { .time_ns = sample.time_ns,
					      .count = (uint32_t)SONDE_MIN(sample.weight,
									   UINT32_MAX) };
		if (sample.frame_id != SONDE_V8_NO_ID)
			tick.place = sonde_v8_place_of(&reader->v8.forest, reader->frame_tree,
						       sample.frame_id);
		sonde_v8_queue_add(&reader->v8.sink, &queues.items[thread], &tick, 1);
	}
	sonde_vector_each(queue, &queues)
		sonde_v8_queue_finish(&reader->v8.sink, queue, SONDE_NO_TIME);
}
