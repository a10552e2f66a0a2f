#include "record/spans/reader.h"
#include "base/clock.h"
#include <math.h>

/// The unread part of a block, as it was at one moment.
struct block_copy {
	uint32_t turn, tid, earlier_count, count;
	size_t start, end;
	/// It has been taken again since it was last read.
	bool is_new_use;
	_Alignas(8) uint8_t records[SONDE_SPAN_BLOCK_ROOM];
};

/// A block that its owner has let go holds what it held before.
static uint32_t use_of(uint32_t turn)
{
	return (turn + SONDE_SPAN_TURN_CYCLE - 1) / SONDE_SPAN_TURN_CYCLE;
}

static bool is_owned(uint32_t turn)
{
	return turn % SONDE_SPAN_TURN_CYCLE == SONDE_SPAN_TURN_OWNED;
}

static int64_t time_of(const struct sonde_span_reader *reader, const struct sonde_span_drain *drain,
		       uint64_t ticks)
{
	return reader->file.uses_tsc ? sonde_tsc_to_ns(drain->tsc, ticks)
				     : (int64_t)SONDE_MIN(ticks, INT64_MAX);
}

/// Records go on being written during a drain.
static bool is_in_future(const struct sonde_span_drain *drain, int64_t time_ns)
{
	const int64_t slack_ns = 10 * SONDE_MILLISECOND;
	return time_ns > drain->now_ns + slack_ns && time_ns > sonde_monotonic_ns() + slack_ns;
}

static void count_loss(const struct sonde_span_drain *drain, enum sonde_span_loss cause,
		       int64_t count)
{
	if (drain->since_ns <= drain->now_ns)
		drain->losses[cause] += count;
}

/// A count from the buffer is believed only if a program could have got so far in the time.
static void count_claimed_loss(const struct sonde_span_reader *reader,
			       const struct sonde_span_drain *drain, enum sonde_span_loss cause,
			       uint32_t count)
{
	enum { LEAST_NS_PER_RECORD = 10, LEEWAY = 1 << 20 };
	if (count <= LEEWAY + (drain->now_ns - reader->drained_ns) / LEAST_NS_PER_RECORD)
		count_loss(drain, cause, count);
	else
		count_loss(drain, SONDE_SPAN_LOSS_DAMAGE, 1);
}

static void add_named_event(const struct sonde_span_drain *drain, struct sonde_event header,
			    const struct sonde_span_record *record)
{
	bool is_counter = header.kind == SONDE_EVENT_COUNTER;
	size_t name_offset = is_counter ? offsetof(struct sonde_counter_event, name)
					: offsetof(struct sonde_name_event, name);
	void *event = sonde_event_add(drain->events, header, name_offset + record->name_size + 1);
	*(char *)mempcpy((char *)event + name_offset, record + 1, record->name_size) = '\0';
	if (is_counter) {
		struct sonde_counter_event *counter = event;
		counter->value = record->value;
		counter->is_change = record->kind == SONDE_SPAN_KIND_COUNTER_ADD;
	}
}

static void add_marker(const struct sonde_span_drain *drain, struct sonde_event header,
		       int64_t start_ns, const struct sonde_span_record *record)
{
	size_t text_size = (size_t)record->name_size + record->data_size;
	struct sonde_marker_event *event =
		sonde_event_add(drain->events, header, sizeof *event + text_size);
	event->start_ns = start_ns;
	event->operations = record->kind == SONDE_SPAN_KIND_ITERATION
				    ? (int64_t)SONDE_MIN(record->operations, INT64_MAX)
				    : -1;
	event->color = record->color;
	event->name_size = record->name_size;
	event->data_size = record->data_size;
	memcpy(event->texts, record + 1, text_size);
}

static void add_thread_name(struct sonde_span_reader *reader, const struct sonde_span_drain *drain,
			    const struct block_copy *block, int64_t time_ns,
			    const struct sonde_span_record *record)
{
	// A thread that lives has its name in the block that it owns, however old.
	if (time_ns < drain->since_ns && !is_owned(block->turn))
		return;
	struct sonde_task_id task = { reader->file.pid,
				      sonde_span_file_tid(&reader->file, block->tid) };
	if (task.tid != 0 && drain->events->size <= 2 * SONDE_MIN(drain->limit, SIZE_MAX / 2))
		add_named_event(drain,
				(struct sonde_event){ 0, SONDE_EVENT_THREAD_NAME, time_ns, task },
				record);
}

/// False if it makes no sense.
static bool read_record(struct sonde_span_reader *reader, const struct sonde_span_drain *drain,
			const struct block_copy *block, const struct sonde_span_record *record)
{
	bool is_span =
		record->kind == SONDE_SPAN_KIND_SPAN || record->kind == SONDE_SPAN_KIND_ITERATION;
	bool is_counter = record->kind == SONDE_SPAN_KIND_COUNTER_SET ||
			  record->kind == SONDE_SPAN_KIND_COUNTER_ADD;
	int64_t time_ns = time_of(reader, drain, record->ticks);
	if (record->kind < SONDE_SPAN_KIND_SPAN || record->kind > SONDE_SPAN_KIND_THREAD_NAME ||
	    is_in_future(drain, time_ns) || (is_counter && !isfinite(record->value)))
		return false;
	if (record->kind == SONDE_SPAN_KIND_THREAD_NAME) {
		add_thread_name(reader, drain, block, time_ns, record);
		return true;
	}
	int64_t start_ns = is_span ? time_of(reader, drain, record->start_ticks) : time_ns;
	start_ns = SONDE_MIN(start_ns, time_ns);
	if (start_ns < drain->since_ns)
		return true;
	struct sonde_event header = { 0,
				      is_counter ? SONDE_EVENT_COUNTER : SONDE_EVENT_MARKER,
				      time_ns,
				      { reader->file.pid,
					sonde_span_file_tid(&reader->file, block->tid) } };
	if (header.task.tid == 0)
		count_loss(drain, SONDE_SPAN_LOSS_DAMAGE, 1);
	else if (drain->events->size > drain->limit)
		count_loss(drain, SONDE_SPAN_LOSS_OVERRUN, 1);
	else if (is_counter)
		add_named_event(drain, header, record);
	else
		add_marker(drain, header, is_span ? start_ns : SONDE_NO_TIME, record);
	return true;
}

/// Returns how many there were before the end, or before any damage.
static uint32_t read_records(struct sonde_span_reader *reader, const struct sonde_span_drain *drain,
			     const struct block_copy *block)
{
	uint32_t count = 0;
	for (size_t at = block->start; at + sizeof(struct sonde_span_record) <= block->end;) {
		const struct sonde_span_record *record = (const void *)(block->records + at);
		at += sonde_span_record_size(record->name_size, record->data_size);
		if (at > block->end || !read_record(reader, drain, block, record))
			break;
		count += record->kind != SONDE_SPAN_KIND_THREAD_NAME;
	}
	return count;
}

static bool is_sane(const struct block_copy *block)
{
	return block->end <= SONDE_SPAN_BLOCK_ROOM && block->start <= block->end &&
	       block->end % 8 == 0 && block->count <= block->end / sizeof(struct sonde_span_record);
}

/// False if a thread was taking the block.
static bool copy_block(const struct sonde_span_reader *reader, size_t index, struct block_copy *ret)
{
	const struct sonde_span_buffer *buffer = reader->file.buffer;
	const struct sonde_span_block *block = &buffer->blocks[index];
	ret->turn = buffer->turns[index];
	uint32_t fill = block->fill;
	ret->tid = block->tid;
	ret->earlier_count = block->earlier_count;
	ret->count = fill / SONDE_SPAN_FILL_RECORD;
	ret->is_new_use = use_of(ret->turn) != use_of(reader->places[index].turn);
	ret->start = ret->is_new_use ? 0 : reader->places[index].offset;
	ret->end = fill % SONDE_SPAN_FILL_RECORD;
	if (is_sane(ret))
		memcpy(ret->records + ret->start, block->records + ret->start,
		       ret->end - ret->start);
	atomic_thread_fence(memory_order_acquire);
	uint32_t turn_after = buffer->turns[index];
	return ret->turn % SONDE_SPAN_TURN_CYCLE != SONDE_SPAN_TURN_CLEARING &&
	       use_of(turn_after) == use_of(ret->turn);
}

static void read_block(struct sonde_span_reader *reader, const struct sonde_span_drain *drain,
		       size_t index)
{
	struct sonde_span_place *place = &reader->places[index];
	struct block_copy block;
	if (!copy_block(reader, index, &block))
		return;
	if (!is_sane(&block)) {
		count_loss(drain, SONDE_SPAN_LOSS_DAMAGE, !place->is_stale);
		*place = (struct sonde_span_place){ block.turn, .offset = SONDE_SPAN_BLOCK_ROOM,
						    .is_stale = true };
		return;
	}
	// A thread is looked for while it lives, or else its announcement may be on its way.
	bool is_current = is_owned(block.turn) || !place->is_stale;
	if (is_current && !sonde_span_file_tid(&reader->file, block.tid) && !place->has_waited) {
		place->has_waited = true;
		return;
	}
	if (block.is_new_use && !place->is_stale)
		count_claimed_loss(reader, drain, SONDE_SPAN_LOSS_OVERRUN,
				   block.earlier_count - place->count);
	uint32_t count_after = block.earlier_count + block.count;
	uint32_t new_count = block.is_new_use ? block.count : count_after - place->count;
	uint32_t read_count = read_records(reader, drain, &block);
	if (read_count < new_count)
		count_loss(drain, SONDE_SPAN_LOSS_DAMAGE,
			   SONDE_MIN(new_count - read_count, block.count));
	*place = (struct sonde_span_place){ block.turn, count_after, (uint16_t)block.end };
}

/// What a process lost before the recording began is no loss of the recording's.
static void begin(struct sonde_span_reader *reader, const struct sonde_span_drain *drain)
{
	const struct sonde_span_buffer *buffer = reader->file.buffer;
	reader->drained_ns = SONDE_MIN(drain->since_ns, drain->now_ns);
	if (time_of(reader, drain, buffer->birth_ticks) >= drain->since_ns)
		return;
	reader->dropped_count = buffer->dropped_count;
	for (size_t i = 0; i < SONDE_SPAN_BLOCK_COUNT; i++)
		reader->places[i].is_stale = buffer->turns[i] != 0;
}

void sonde_span_reader_drain(struct sonde_span_reader *reader, const struct sonde_span_drain *drain)
{
	const struct sonde_span_buffer *buffer = reader->file.buffer;
	if (reader->drained_ns == 0)
		begin(reader, drain);
	// The oldest are the first to be overwritten.
	uint32_t oldest = buffer->next_block;
	for (uint32_t i = 0; i < SONDE_SPAN_BLOCK_COUNT; i++) {
		size_t index = (oldest + i) % SONDE_SPAN_BLOCK_COUNT;
		uint32_t turn = atomic_load_explicit(&buffer->turns[index], memory_order_relaxed);
		if (turn != reader->places[index].turn || is_owned(turn))
			read_block(reader, drain, index);
	}
	uint32_t dropped_count = buffer->dropped_count;
	count_claimed_loss(reader, drain, SONDE_SPAN_LOSS_NO_BLOCK,
			   dropped_count - reader->dropped_count);
	reader->dropped_count = dropped_count;
	reader->drained_ns = drain->now_ns;
}
