// Clocks, and the names of processes and threads.
#include "formats/perfetto/reader.h"
#include "profile/builder.h"

enum { MAX_SEQUENCE_CLOCKS = 64 };

static struct perfetto_clock *own_clock(struct perfetto_sequence *sequence, uint64_t id)
{
	sonde_vector_each(clock, &sequence->clocks)
		if (clock->id == id)
			return clock;
	return NULL;
}

static struct perfetto_clock decode_clock(struct sonde_cursor message)
{
	struct sonde_proto_scalars fields = sonde_proto_scalars_of(message);
	return (struct perfetto_clock){ fields.values[CLOCK_FIELD_ID],
					fields.values[CLOCK_FIELD_TIME],
					fields.values[CLOCK_FIELD_UNIT] ?: 1,
					.is_incremental = fields.values[CLOCK_FIELD_INCREMENTAL] };
}

/// The boot time of a snapshot. If it does not lead to one, any of its clocks stands in.
static uint64_t boot_time_of(const struct perfetto_reader *reader, struct sonde_cursor message)
{
	uint64_t boot_ns = 0;
	int best_rank = 0;
	sonde_proto_each(field, &message) {
		struct perfetto_clock clock = decode_clock(field.bytes);
		if (field.number != SNAPSHOT_CLOCK || clock.id >= BUILTIN_CLOCK_COUNT)
			continue;
		int rank = clock.id == BUILTIN_BOOTTIME
				   ? 3
				   : 1 + (int)(reader->known_clocks >> clock.id & 1);
		if (rank > best_rank)
			boot_ns = clock.reading * clock.unit_ns + reader->clock_offsets[clock.id];
		best_rank = SONDE_MAX(rank, best_rank);
	}
	return boot_ns;
}

void sonde_perfetto_read_clocks(struct perfetto_reader *reader, struct sonde_cursor message)
{
	uint64_t boot_ns = boot_time_of(reader, message);
	sonde_proto_each(field, &message) {
		if (field.number != SNAPSHOT_CLOCK)
			continue;
		struct perfetto_clock clock = decode_clock(field.bytes);
		struct perfetto_clock *known = own_clock(reader->sequence, clock.id);
		clock.offset_ns = boot_ns - clock.reading * clock.unit_ns;
		if (clock.id < BUILTIN_CLOCK_COUNT) {
			reader->clock_offsets[clock.id] = clock.offset_ns;
			reader->known_clocks |= UINT64_C(1) << clock.id;
		} else if (known) {
			*known = clock;
		} else if (reader->sequence->clocks.count < MAX_SEQUENCE_CLOCKS) {
			sonde_vector_push(&reader->sequence->clocks, clock);
		}
	}
}

struct perfetto_time sonde_perfetto_time(struct perfetto_reader *reader, uint64_t clock,
					 uint64_t reading)
{
	clock = clock ?: reader->sequence->default_clock ?: BUILTIN_BOOTTIME;
	if (clock < BUILTIN_CLOCK_COUNT)
		return (struct perfetto_time){ (int64_t)reading, (uint32_t)clock };
	struct perfetto_clock *own = own_clock(reader->sequence, clock);
	if (!own)
		return (struct perfetto_time){ SONDE_NO_TIME };
	if (own->is_incremental)
		reading = own->reading += reading;
	return (struct perfetto_time){ (int64_t)(reading * own->unit_ns + own->offset_ns),
				       BUILTIN_BOOTTIME };
}

int64_t sonde_perfetto_nanoseconds(struct perfetto_reader *reader, struct perfetto_time time)
{
	if (time.ns == SONDE_NO_TIME)
		return SONDE_NO_TIME;
	reader->clock = reader->clock ?: time.clock;
	return (int64_t)((uint64_t)time.ns + reader->clock_offsets[time.clock] -
			 reader->clock_offsets[reader->clock]);
}

static void set_name(struct sonde_map *names, uint64_t number, uint32_t name)
{
	if (name)
		sonde_map_set(names, number, name);
}

void sonde_perfetto_read_tree(struct perfetto_reader *reader, struct sonde_cursor message)
{
	sonde_proto_each(field, &message) {
		struct sonde_proto_scalars task = sonde_proto_scalars_of(field.bytes);
		if (field.number == TREE_PROCESS)
			set_name(&reader->process_names, task.values[TREE_PID],
				 perfetto_text_in(reader, field.bytes, TREE_COMMAND));
		else if (field.number == TREE_THREAD)
			set_name(&reader->thread_names, task.values[TREE_TID],
				 perfetto_text_in(reader, field.bytes, TREE_THREAD_NAME));
	}
}

static void read_switch(struct perfetto_reader *reader, struct sonde_cursor message)
{
	if (message.failed)
		return;
	struct sonde_proto_scalars fields = sonde_proto_scalars_of(message);
	set_name(&reader->ftrace_names, fields.values[SWITCH_PREVIOUS_TID],
		 perfetto_text_in(reader, message, SWITCH_PREVIOUS_NAME));
	set_name(&reader->ftrace_names, fields.values[SWITCH_NEXT_TID],
		 perfetto_text_in(reader, message, SWITCH_NEXT_NAME));
}

static void read_compact_switches(struct perfetto_reader *reader, struct sonde_cursor message)
{
	SONDE_AUTO_VECTOR(uint32_t) names = { 0 };
	SONDE_AUTO_VECTOR(uint64_t) tids = { 0 };
	SONDE_AUTO_VECTOR(uint64_t) indexes = { 0 };
	sonde_proto_each(field, &message) {
		uint64_t value;
		if (field.number == COMPACT_NAME)
			sonde_vector_push(&names, perfetto_text(reader, field.bytes));
		while (field.number == COMPACT_TID && sonde_proto_next_varint(&field, &value))
			sonde_vector_push(&tids, value);
		while (field.number == COMPACT_NAME_INDEX &&
		       sonde_proto_next_varint(&field, &value))
			sonde_vector_push(&indexes, value);
	}
	for (size_t i = 0; i < tids.count && i < indexes.count; i++)
		if (indexes.items[i] < names.count)
			set_name(&reader->ftrace_names, tids.items[i],
				 names.items[indexes.items[i]]);
}

void sonde_perfetto_read_ftrace(struct perfetto_reader *reader, struct sonde_cursor message)
{
	sonde_proto_each(field, &message) {
		if (field.number == FTRACE_EVENT)
			read_switch(reader, sonde_proto_find(field.bytes, FTRACE_EVENT_SWITCH));
		else if (field.number == FTRACE_COMPACT)
			read_compact_switches(reader, field.bytes);
	}
}

uint32_t sonde_perfetto_read_process(struct perfetto_reader *reader, struct sonde_cursor message)
{
	struct sonde_proto_scalars fields = sonde_proto_scalars_of(message);
	int64_t pid = perfetto_number(&fields, PROCESS_PID);
	set_name(&reader->process_names, (uint64_t)pid,
		 perfetto_text_in(reader, message, PROCESS_NAME)
			 ?: perfetto_text_in(reader, message, PROCESS_COMMAND));
	return sonde_task_table_process(&reader->tasks, pid);
}

uint32_t sonde_perfetto_read_thread(struct perfetto_reader *reader, struct sonde_cursor message)
{
	struct sonde_proto_scalars fields = sonde_proto_scalars_of(message);
	uint32_t thread =
		sonde_task_table_thread(&reader->tasks, perfetto_number(&fields, THREAD_PID),
					perfetto_number(&fields, THREAD_TID));
	uint32_t name = perfetto_text_in(reader, message, THREAD_NAME);
	if (thread && name)
		reader->profile->threads.items[thread].name = name;
	if (fields.values[THREAD_REFERENCE_US])
		reader->sequence->streaming_ns = fields.values[THREAD_REFERENCE_US] * 1000;
	return thread;
}

void sonde_perfetto_apply_context(struct perfetto_reader *reader)
{
	struct sonde_profile *profile = reader->profile;
	for (size_t id = 1; id < profile->processes.count; id++) {
		struct sonde_process *process = &profile->processes.items[id];
		process->name = sonde_map_get(&reader->process_names, (uint64_t)process->pid);
	}
	for (size_t id = 1; id < profile->threads.count; id++) {
		struct sonde_thread *thread = &profile->threads.items[id];
		if (!thread->name)
			thread->name = sonde_map_get(&reader->thread_names, (uint64_t)thread->tid)
					       ?: sonde_map_get(&reader->ftrace_names,
								(uint64_t)thread->tid);
	}
	uint64_t needed = UINT64_C(1) << BUILTIN_REALTIME | UINT64_C(1) << reader->clock;
	if ((reader->known_clocks & needed) == needed)
		profile->unix_offset_ns = (int64_t)(reader->clock_offsets[reader->clock] -
						    reader->clock_offsets[BUILTIN_REALTIME]);
}
