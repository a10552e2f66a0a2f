#include "formats/v8_profile/reader.h"

enum { SPOOL_BUDGET = 4 << 20, MICROSECOND_DIGITS = 3, SECOND_DIGITS = 9 };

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

/// Each record of the spool is a column of SONDE_RUN_SIZE numbers, or of those that are left.
static struct sonde_v8_column read_column(struct sonde_v8_reader *reader,
					  struct sonde_json_reader *json, struct sonde_spool *spool,
					  int decimals, int64_t fallback)
{
	struct sonde_v8_column column = { 0, (uint32_t)spool->blocks.count,
					  (uint32_t)spool->tail.size };
	for (bool has_more = sonde_json_enter_array(json); has_more;) {
		int64_t numbers[SONDE_RUN_SIZE];
		size_t count =
			sonde_json_read_numbers(json, decimals, fallback, numbers, SONDE_RUN_SIZE);
		if (count > 0)
			sonde_column_add(&spool->tail, numbers, count);
		sonde_spool_end_record(spool, &reader->store);
		column.count += count;
		has_more = count == SONDE_RUN_SIZE;
	}
	return column;
}

/// Takes the record that follows `done` numbers of the column, and returns its count.
static size_t take_numbers(struct sonde_spool_reader *in, struct sonde_v8_column column,
			   uint64_t done, struct sonde_column *ret)
{
	*ret = (struct sonde_column){ 0 };
	if (done >= column.count)
		return 0;
	size_t count = SONDE_MIN(column.count - done, SONDE_RUN_SIZE);
	sonde_spool_reader_has_record(in);
	*ret = sonde_column_take(&in->at, count);
	return count;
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
	for (uint64_t done = 0; done < chunk->times.count; done += SONDE_RUN_SIZE) {
		struct sonde_column deltas;
		size_t count = take_numbers(times, chunk->times, done, &deltas);
		for (size_t i = 0; i < count; i++) {
			int64_t delta = sonde_column_get(deltas, i);
			if (delta != SONDE_NO_TIME)
				start_ns = sonde_saturating_add(start_ns, -delta);
		}
	}
	return start_ns;
}

/// Looking up many at once lets their cache misses overlap.
static void set_places(struct sonde_v8_tick *ticks, size_t count, struct sonde_column ids,
		       struct sonde_v8_forest *forest, uint32_t tree)
{
	const struct sonde_v8_tree row = forest->trees.items[tree];
	for (size_t i = 0; i < count; i++) {
		int64_t id = sonde_column_get(ids, i);
		uint32_t place = sonde_v8_known_place(&row, id);
		if (SONDE_UNLIKELY(place == UINT32_MAX))
			place = sonde_v8_place_slowly(forest, tree, id);
		ticks[i] = (struct sonde_v8_tick){ SONDE_NO_TIME, place, 1 };
	}
}

/// Returns the time that the deltas have led to.
static int64_t set_times(struct sonde_v8_tick *ticks, size_t count, struct sonde_column times,
			 bool are_absolute, int64_t now_ns)
{
	for (size_t i = 0; i < count; i++) {
		int64_t time = sonde_column_get(times, i);
		if (SONDE_LIKELY(!are_absolute && time != SONDE_NO_TIME))
			time = now_ns = sonde_saturating_add(now_ns, time);
		ticks[i].time_ns = time;
	}
	return now_ns;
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
	for (uint64_t done = 0; done < chunk->ids.count; done += SONDE_RUN_SIZE) {
		struct sonde_v8_tick ticks[SONDE_RUN_SIZE];
		struct sonde_column numbers;
		size_t count = take_numbers(ids, chunk->ids, done, &numbers);
		set_places(ticks, count, numbers, &reader->forest, chunk->tree);
		size_t timed = take_numbers(times, chunk->times, done, &numbers);
		recording->now_ns = set_times(ticks, SONDE_MIN(count, timed), numbers,
					      chunk->has_absolute_times, recording->now_ns);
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
