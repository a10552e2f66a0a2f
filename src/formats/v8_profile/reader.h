// formats/v8_profile/reader.h: V8's CPU profiles, whole or in chunks. A trace says whose a chunk
// is only after its content, and nodes may follow the samples that name them. So samples are
// spooled as they come, and reach the model at the end.
#pragma once
#include "formats/v8_profile/sample_queue.h"

/// A run of numbers in a spool.
struct sonde_v8_column {
	uint64_t count;
	uint32_t block, offset;
};

struct sonde_v8_chunk {
	struct sonde_v8_column ids, times;
	/// When it was written, or SONDE_NO_TIME.
	int64_t time_ns;
	uint32_t tree;
	bool has_absolute_times;
};

/// One profile of one thread. Its times may be SONDE_NO_TIME.
struct sonde_v8_recording {
	uint32_t thread;
	int64_t start_ns, end_ns;
	/// Whether the event that starts it was seen, and what that adds to V8's own clock.
	bool is_announced;
	int64_t clock_offset_ns;

	// The rest is private.
	int64_t last_chunk_ns, now_ns;
	size_t chunks_left;
	bool is_unordered, has_samples;
	struct sonde_v8_queue *queue;
};

/// What was read since sonde_v8_begin_part().
struct sonde_v8_part {
	struct sonde_v8_chunk chunk;
	size_t first_node;
	int64_t start_ns, end_ns;
	/// The same if they are in seconds, as they are beside a "head".
	int64_t old_start_ns, old_end_ns;
	bool has_head;
};

/// Start with sonde_v8_reader_of().
struct sonde_v8_reader {
	struct sonde_v8_forest forest;
	struct sonde_v8_sink sink;
	struct sonde_v8_part part;
	/// One for each tree.
	SONDE_VECTOR(struct sonde_v8_recording) recordings;
	SONDE_VECTOR(struct sonde_v8_chunk) chunks;
	struct sonde_spool ids, times;
	struct sonde_spool_store store;
};

struct sonde_v8_reader sonde_v8_reader_of(struct sonde_profile *profile);
void sonde_v8_reader_deinit(struct sonde_v8_reader *reader);

/// Returns its position in `recordings`, which is also its tree.
uint32_t sonde_v8_add_recording(struct sonde_v8_reader *reader, uint32_t thread);

static inline void sonde_v8_begin_part(struct sonde_v8_reader *reader)
{
	reader->part = (struct sonde_v8_part){ .first_node = reader->forest.nodes.count,
					       .start_ns = SONDE_NO_TIME,
					       .end_ns = SONDE_NO_TIME,
					       .old_start_ns = SONDE_NO_TIME,
					       .old_end_ns = SONDE_NO_TIME };
}

/// Reads or skips the value of one of a profile's keys, such as "nodes" or "timeDeltas".
void sonde_v8_read_value(struct sonde_v8_reader *reader, struct sonde_json_reader *json,
			 struct sonde_string key);
/// Gives the part's nodes and samples to a recording. Without this they are ignored.
void sonde_v8_keep_part(struct sonde_v8_reader *reader, uint32_t recording, int64_t time_ns);
/// Adds a recording that consists of the part.
void sonde_v8_keep_whole(struct sonde_v8_reader *reader, uint32_t thread);
/// Resolves the forest and adds all samples. A recording without any has its hit counts added.
SONDE_MUST_USE struct sonde_error *sonde_v8_add_samples(struct sonde_v8_reader *reader);
