// formats/chrome_trace/reader.h: what the parts of the trace reader share.
#pragma once
#include "formats/task_table.h"
#include "formats/v8_profile/reader.h"
#include "profile/markers.h"

/// An event's keys come in any order, so it is held until its end.
struct sonde_trace_event {
	/// Strings.
	uint32_t name, category;
	char phase;
	bool has_id, has_global_id;
	int64_t pid, tid, time_ns, duration_ns;
	/// A hash of the id and its scope.
	uint64_t id;
	/// Of a sample: its entry in "stackFrames", and how many it stands for.
	int64_t frame_id, weight;
	/// The arguments. Their texts lie in `texts`, one after the other.
	SONDE_VECTOR(struct sonde_field) fields;
	struct sonde_buffer texts, id_text;
};

/// Half of a span, waiting for the other.
struct sonde_trace_half {
	/// Its fields and their texts are one allocation.
	struct sonde_marker marker;
	/// The half below it with the same key, or the next free slot.
	uint32_t next;
	bool is_used, is_end;
};

struct sonde_trace_reader {
	struct sonde_profile *profile;
	struct sonde_json_reader json;
	struct sonde_v8_reader v8;
	struct sonde_task_table tasks;
	struct sonde_trace_event event;
	/// The keys that lead to the argument being read.
	struct sonde_buffer path;
	uint64_t event_count;

	struct sonde_map recording_of_key, counter_of_key, half_of_key;
	SONDE_VECTOR(struct sonde_trace_half) halves;
	uint32_t free_half;

	/// For the layout with "stackFrames".
	uint32_t frame_tree;
	struct sonde_spool frame_samples;
};

/// Fills `reader->event`, and the part of `reader->v8`.
void sonde_trace_read_event(struct sonde_trace_reader *reader);
/// The id of an entry of "stackFrames", which may be any text.
int64_t sonde_trace_frame_id(struct sonde_string text);
int64_t sonde_trace_read_frame_id(struct sonde_json_reader *json);

static inline uint32_t sonde_trace_thread(struct sonde_trace_reader *reader)
{
	return sonde_task_table_thread(&reader->tasks, reader->event.pid, reader->event.tid);
}

static inline uint64_t sonde_trace_mix(uint64_t hash, uint64_t value)
{
	return sonde_hash_u64(sonde_hash_u64(hash) + value);
}

/// Makes a marker or counter points of the event. False if its phase is unknown.
bool sonde_trace_add_marker(struct sonde_trace_reader *reader);
/// Adds the spans that lack a half, and puts counters in time order.
void sonde_trace_finish_markers(struct sonde_trace_reader *reader);

void sonde_trace_read_frames(struct sonde_trace_reader *reader);
/// Keeps the event as a sample of the layout with "stackFrames".
void sonde_trace_keep_frame_sample(struct sonde_trace_reader *reader);
/// After the forest is resolved.
void sonde_trace_add_frame_samples(struct sonde_trace_reader *reader);
