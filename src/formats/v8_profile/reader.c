#include "formats/v8_profile/reader.h"

enum { SPOOL_BUDGET = 4 << 20, BATCH_SIZE = 256, MICROSECOND_DIGITS = 3, SECOND_DIGITS = 9 };

struct sonde_v8_reader sonde_v8_reader_of(struct sonde_profile *profile)
{
	struct sonde_v8_reader reader = { sonde_v8_forest_of(profile), sonde_v8_sink_of(profile),
					  .store.budget = SPOOL_BUDGET };
	sonde_vector_extend(&reader.recordings, 1);
	sonde_v8_begin_part(&reader);
	return reader;
}

void sonde_v8_reader_deinit(struct sonde_v8_reader *reader)
{
	sonde_v8_forest_deinit(&reader->forest);
	sonde_vector_deinit(&reader->recordings);
	sonde_vector_deinit(&reader->chunks);
	sonde_spool_clear(&reader->ids, &reader->store);
	sonde_spool_clear(&reader->times, &reader->store);
	sonde_spool_store_deinit(&reader->store);
}

uint32_t sonde_v8_add_recording(struct sonde_v8_reader *reader, uint32_t thread)
{
	sonde_vector_push(&reader->recordings,
			  (struct sonde_v8_recording){ .thread = thread,
						       .start_ns = SONDE_NO_TIME,
						       .end_ns = SONDE_NO_TIME,
						       .last_chunk_ns = SONDE_NO_TIME,
						       .now_ns = SONDE_NO_TIME });
	return sonde_v8_add_tree(&reader->forest);
}

/// Numbers are spooled in four bytes, since the CPU cannot predict the size of a varint.
/// This marks one that follows in eight.
#define WIDE INT32_MIN

static inline void spool_number(struct sonde_buffer *out, int64_t number)
{
	uint8_t *at = sonde_buffer_reserve(out, sizeof(int32_t) + sizeof number);
	int32_t narrow = number > WIDE && number <= INT32_MAX ? (int32_t)number : WIDE;
	memcpy(at, &narrow, sizeof narrow);
	out->size += sizeof narrow;
	if (SONDE_UNLIKELY(narrow == WIDE)) {
		memcpy(at + sizeof narrow, &number, sizeof number);
		out->size += sizeof number;
	}
}

static inline int64_t unspool_number(struct sonde_spool_reader *in)
{
	int32_t narrow;
	sonde_spool_reader_has_record(in);
	memcpy(&narrow, in->at, sizeof narrow);
	in->at += sizeof narrow;
	int64_t number = narrow;
	if (SONDE_UNLIKELY(narrow == WIDE)) {
		memcpy(&number, in->at, sizeof number);
		in->at += sizeof number;
	}
	return number;
}

static inline __attribute__((always_inline)) struct sonde_v8_column
read_column(struct sonde_v8_reader *reader, struct sonde_json_reader *json,
	    struct sonde_spool *spool, int decimals, int64_t fallback)
{
	struct sonde_v8_column column = { 0, (uint32_t)spool->blocks.count,
					  (uint32_t)spool->tail.size };
	sonde_json_each_item(json) {
		int64_t number = sonde_json_read_scaled(json, decimals, fallback);
		if (SONDE_UNLIKELY(json->has_stopped))
			break;
		spool_number(&spool->tail, number);
		sonde_spool_end_record(spool, &reader->store);
		column.count++;
	}
	return column;
}

static void read_time(struct sonde_json_reader *json, int64_t *time_ns, int64_t *old_time_ns)
{
	struct sonde_decimal number;
	if (!sonde_json_read_decimal(json, &number))
		return;
	*time_ns = sonde_decimal_scale(number, MICROSECOND_DIGITS);
	*old_time_ns = sonde_decimal_scale(number, SECOND_DIGITS);
}

void sonde_v8_read_value(struct sonde_v8_reader *reader, struct sonde_json_reader *json,
			 struct sonde_string key)
{
	struct sonde_v8_part *part = &reader->part;
	if (sonde_string_is(key, "nodes")) {
		sonde_json_each_item(json)
			sonde_v8_read_node(&reader->forest, json);
	} else if (sonde_string_is(key, "head")) {
		part->has_head = true;
		sonde_v8_read_node(&reader->forest, json);
	} else if (sonde_string_is(key, "samples")) {
		part->chunk.ids = read_column(reader, json, &reader->ids, 0, SONDE_V8_NO_ID);
	} else if (sonde_string_is(key, "timeDeltas") || sonde_string_is(key, "timestamps")) {
		part->chunk.has_absolute_times = sonde_string_is(key, "timestamps");
		part->chunk.times = read_column(reader, json, &reader->times, MICROSECOND_DIGITS,
						SONDE_NO_TIME);
	} else if (sonde_string_is(key, "startTime")) {
		read_time(json, &part->start_ns, &part->old_start_ns);
	} else if (sonde_string_is(key, "endTime")) {
		read_time(json, &part->end_ns, &part->old_end_ns);
	} else {
		sonde_json_skip(json);
	}
}

void sonde_v8_keep_part(struct sonde_v8_reader *reader, uint32_t recording, int64_t time_ns)
{
	struct sonde_v8_recording *row = &reader->recordings.items[recording];
	struct sonde_v8_chunk chunk = reader->part.chunk;
	for (size_t at = reader->part.first_node; at < reader->forest.nodes.count; at++)
		reader->forest.nodes.items[at].tree = recording;
	row->end_ns = SONDE_MAX(row->end_ns, reader->part.end_ns);
	if (chunk.ids.count == 0)
		return;
	chunk.tree = recording;
	chunk.time_ns = time_ns == SONDE_NO_TIME ? row->last_chunk_ns : time_ns;
	row->is_unordered |= chunk.time_ns < row->last_chunk_ns;
	row->last_chunk_ns = chunk.time_ns;
	row->has_samples = true;
	row->chunks_left++;
	sonde_vector_push(&reader->chunks, chunk);
}

void sonde_v8_keep_whole(struct sonde_v8_reader *reader, uint32_t thread)
{
	struct sonde_v8_part *part = &reader->part;
	if (part->has_head) {
		part->start_ns = part->old_start_ns;
		part->end_ns = part->old_end_ns;
	}
	uint32_t recording = sonde_v8_add_recording(reader, thread);
	reader->recordings.items[recording].start_ns = part->start_ns;
	sonde_v8_keep_part(reader, recording, SONDE_NO_TIME);
}

static void seek(struct sonde_spool_reader *in, struct sonde_v8_column column)
{
	if (column.count == 0)
		return;
	if (in->next_block != (size_t)column.block + 1) {
		in->next_block = column.block;
		sonde_spool_reader_load(in);
	}
	const struct sonde_spool *spool = in->spool;
	size_t size = column.block < spool->blocks.count ? spool->blocks.items[column.block].size
							 : spool->tail.size;
	in->at = in->end - size + column.offset;
}

/// Without a start, the first chunk is taken to end when it was written.
static int64_t start_of(const struct sonde_v8_recording *recording,
			const struct sonde_v8_chunk *chunk, struct sonde_spool_reader *times)
{
	if (recording->start_ns != SONDE_NO_TIME || chunk->time_ns == SONDE_NO_TIME)
		return recording->start_ns == SONDE_NO_TIME ? 0 : recording->start_ns;
	int64_t start_ns = chunk->time_ns;
	seek(times, chunk->times);
	for (uint64_t i = 0; i < chunk->times.count; i++) {
		int64_t delta = unspool_number(times);
		start_ns = sonde_saturating_add(start_ns, delta == SONDE_NO_TIME ? 0 : -delta);
	}
	return start_ns;
}

static inline int64_t next_time(struct sonde_v8_recording *recording,
				const struct sonde_v8_chunk *chunk,
				struct sonde_spool_reader *times)
{
	int64_t time = unspool_number(times);
	if (SONDE_UNLIKELY(chunk->has_absolute_times || time == SONDE_NO_TIME))
		return time;
	return recording->now_ns = sonde_saturating_add(recording->now_ns, time);
}

static void add_chunk(struct sonde_v8_reader *reader, const struct sonde_v8_chunk *chunk,
		      struct sonde_spool_reader *ids, struct sonde_spool_reader *times)
{
	struct sonde_v8_recording *recording = &reader->recordings.items[chunk->tree];
	if (!recording->queue) {
		recording->queue = SONDE_NEW(struct sonde_v8_queue);
		recording->queue->thread = recording->thread;
		recording->now_ns = start_of(recording, chunk, times);
		if (!chunk->has_absolute_times && chunk->times.count > 0)
			sonde_profile_cover(reader->sink.profile, recording->now_ns);
	}
	seek(ids, chunk->ids);
	seek(times, chunk->times);
	for (uint64_t done = 0; done < chunk->ids.count;) {
		// Looking up many at once lets their cache misses overlap.
		struct sonde_v8_tick ticks[BATCH_SIZE];
		size_t count = SONDE_MIN(chunk->ids.count - done, BATCH_SIZE);
		for (size_t i = 0; i < count; i++, done++) {
			ticks[i].count = 1;
			ticks[i].place = sonde_v8_place_of(&reader->forest, chunk->tree,
							   unspool_number(ids));
			ticks[i].time_ns = done < chunk->times.count
						   ? next_time(recording, chunk, times)
						   : SONDE_NO_TIME;
		}
		sonde_v8_queue_add(&reader->sink, recording->queue, ticks, count);
	}
	if (--recording->chunks_left > 0)
		return;
	int64_t end_ns = recording->end_ns;
	if (end_ns != SONDE_NO_TIME)
		end_ns = sonde_saturating_add(end_ns, recording->clock_offset_ns);
	sonde_v8_queue_finish(&reader->sink, recording->queue, end_ns);
	free(SONDE_MOVE(recording->queue));
}

static int compare_chunks(const void *a, const void *b)
{
	const struct sonde_v8_chunk *left = a, *right = b;
	return SONDE_COMPARE(left->tree, right->tree) ?:
		SONDE_COMPARE(left->time_ns, right->time_ns) ?:
		SONDE_COMPARE(left->ids.block, right->ids.block) ?:
		SONDE_COMPARE(left->ids.offset, right->ids.offset);
}

static void add_hits(struct sonde_v8_reader *reader)
{
	sonde_vector_each(node, &reader->forest.nodes) {
		const struct sonde_v8_recording *recording = &reader->recordings.items[node->tree];
		if (node->tree && node->hits && !recording->has_samples)
			sonde_v8_queue_add(
				&reader->sink, &(struct sonde_v8_queue){ recording->thread },
				&(struct sonde_v8_tick){ SONDE_NO_TIME, node->place, node->hits },
				1);
	}
}

struct sonde_error *sonde_v8_add_samples(struct sonde_v8_reader *reader)
{
	SONDE_TRY(sonde_v8_resolve(&reader->forest));
	SONDE_SCOPED(sonde_spool_reader) ids = { &reader->ids, &reader->store };
	SONDE_SCOPED(sonde_spool_reader) times = { &reader->times, &reader->store };
	// Going in the file's order reads each block of the spools once.
	size_t unordered = 0;
	sonde_vector_each(chunk, &reader->chunks) {
		if (reader->recordings.items[chunk->tree].is_unordered)
			reader->chunks.items[unordered++] = *chunk;
		else
			add_chunk(reader, chunk, &ids, &times);
	}
	reader->chunks.count = unordered;
	sonde_vector_sort(&reader->chunks, compare_chunks);
	sonde_vector_each(chunk, &reader->chunks)
		add_chunk(reader, chunk, &ids, &times);
	add_hits(reader);
	return NULL;
}
