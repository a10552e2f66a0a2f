#include "record/perf/records.h"

struct reader {
	const struct sonde_ring *ring;
	size_t offset;
};

static uint64_t read_word(struct reader *reader)
{
	uint64_t word;
	sonde_ring_copy(reader->ring, reader->offset, &word, sizeof word);
	reader->offset += sizeof word;
	return word;
}

/// Returns a reader of the words, and moves past them.
static struct reader take(struct reader *reader, size_t size)
{
	struct reader part = *reader;
	reader->offset += size;
	return part;
}

static void read_registers(const struct sonde_perf_attributes *attributes, struct reader *reader,
			   struct sonde_sample_event *sample)
{
	uint64_t abi = read_word(reader), mask = attributes->arch->perf_register_mask, values[64];
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	size_t size = sizeof values[0] * (size_t)__builtin_popcountll(mask);
	sonde_ring_copy(reader->ring, take(reader, size).offset, values, size);
	attributes->arch->load_perf_registers(mask, values, &sample->registers);
	sample->has_user_state = true;
	sample->arch = abi == PERF_SAMPLE_REGS_ABI_64 ? attributes->arch : NULL;
}

void sonde_perf_add_sample(const struct sonde_perf_attributes *attributes, uint32_t trigger,
			   const struct sonde_ring *ring, const struct sonde_perf_sample_head *head,
			   int cpu, struct sonde_buffer *events)
{
	const struct perf_event_attr *sampler = &attributes->samplers[trigger];
	bool is_user = (head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	struct sonde_sample_event sample = {
		.event = { 0,
			   trigger < attributes->trigger_count ? SONDE_EVENT_SAMPLE
							       : SONDE_EVENT_SWITCH_STACK,
			   head->time_ns, head->task },
		.weight = (int64_t)sampler->sample_period,
		.trigger = trigger,
		.cpu = cpu,
		.cpu_mode = is_user ? SONDE_CPU_MODE_USER : SONDE_CPU_MODE_KERNEL,
		.block_count = 1,
	};
	struct reader reader = { ring, sizeof *head };
	if (sampler->sample_type & PERF_SAMPLE_PERIOD)
		sample.weight = (int64_t)read_word(&reader);
	size_t chain_size = sampler->sample_type & PERF_SAMPLE_CALLCHAIN ? read_word(&reader) : 0;
	struct reader chain = take(&reader, chain_size * sizeof(uint64_t));
	read_registers(attributes, &reader, &sample);
	uint64_t room = read_word(&reader);
	struct reader stack = take(&reader, room);
	struct sonde_event_block block = { sample.registers.values[attributes->arch->sp],
					   room > 0 ? read_word(&reader) : 0 };
	sample.is_stack_capped = room > 0 && block.size == room;

	size_t size = sizeof sample + chain_size * sizeof(uint64_t) + sizeof block + block.size;
	struct sonde_sample_event *stored = sonde_event_add(events, sample.event, size);
	uint64_t *addresses = (uint64_t *)(stored + 1);
	for (size_t i = 0; i < chain_size; i++) {
		uint64_t address = read_word(&chain);
		if (address < (uint64_t)PERF_CONTEXT_MAX)
			addresses[sample.kernel_depth++] = address;
	}
	sample.event = stored->event;
	*stored = sample;
	struct sonde_event_block *stored_block = (void *)(addresses + sample.kernel_depth);
	*stored_block = block;
	sonde_ring_copy(ring, stack.offset, stored_block + 1, block.size);
}

static struct sonde_task_id read_task(struct sonde_cursor *in)
{
	int32_t pid = (int32_t)sonde_cursor_le32(in);
	return (struct sonde_task_id){ pid, (int32_t)sonde_cursor_le32(in) };
}

static struct sonde_file_identity read_identity(struct sonde_cursor in, bool has_build_id)
{
	struct sonde_file_identity identity = { 0 };
	if (!has_build_id) {
		sonde_cursor_skip(&in, 8); // device
		identity.inode = sonde_cursor_le64(&in);
		identity.generation = sonde_cursor_le64(&in);
		return identity;
	}
	size_t size = sonde_cursor_le32(&in) & 0xff;
	const uint8_t *bytes = sonde_cursor_bytes(&in, size);
	SONDE_SCOPED(sonde_buffer) hex = { 0 };
	sonde_buffer_add_hex(&hex, bytes, bytes ? size : 0);
	memcpy(identity.build_id, sonde_buffer_text(&hex), hex.size);
	return identity;
}

static void *add_map(struct sonde_event event, uint16_t misc, struct sonde_cursor in,
		     struct sonde_buffer *events)
{
	struct sonde_map_event map = { 0 };
	event.kind = SONDE_EVENT_MAP;
	event.task = read_task(&in);
	map.start_avma = sonde_cursor_le64(&in);
	map.size = sonde_cursor_le64(&in);
	map.file_offset = sonde_cursor_le64(&in);
	map.identity =
		read_identity(sonde_cursor_take(&in, 24), misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
	sonde_cursor_skip(&in, 8); // protection, flags
	const char *path = sonde_cursor_cstr(&in);
	size_t path_size = strlen(path) + 1;
	struct sonde_map_event *stored = sonde_event_add(events, event, sizeof map + path_size);
	map.event = stored->event;
	*stored = map;
	memcpy(stored->path, path, path_size);
	return stored;
}

static void *add_name(struct sonde_event event, uint16_t misc, struct sonde_cursor in,
		      struct sonde_buffer *events)
{
	event.kind = misc & PERF_RECORD_MISC_COMM_EXEC ? SONDE_EVENT_EXEC : SONDE_EVENT_RENAME;
	event.task = read_task(&in);
	const char *name = sonde_cursor_cstr(&in);
	size_t name_size = strlen(name) + 1;
	struct sonde_name_event *stored =
		sonde_event_add(events, event, sizeof *stored + name_size);
	memcpy(stored->name, name, name_size);
	return stored;
}

static void *add_fork_or_exit(struct sonde_event event, uint32_t type, struct sonde_cursor in,
			      struct sonde_buffer *events)
{
	// Both pids come first, then both tids.
	struct sonde_task_id pids = read_task(&in), tids = read_task(&in);
	event.kind = type == PERF_RECORD_FORK ? SONDE_EVENT_FORK : SONDE_EVENT_EXIT;
	event.task = (struct sonde_task_id){ pids.pid, tids.pid };
	struct sonde_fork_event *stored = sonde_event_add(events, event, sizeof *stored);
	stored->parent = (struct sonde_task_id){ pids.tid, tids.tid };
	return stored;
}

const struct sonde_event *sonde_perf_add_tracked(const struct perf_event_header *header,
						 struct sonde_cursor body,
						 struct sonde_buffer *events)
{
	struct sonde_cursor trailer = sonde_cursor_from(body, sonde_cursor_left(&body) - 8);
	struct sonde_event event = { .time_ns = (int64_t)sonde_cursor_le64(&trailer) };
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return add_map(event, header->misc, body, events);
	case PERF_RECORD_COMM:
		return add_name(event, header->misc, body, events);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return add_fork_or_exit(event, header->type, body, events);
	default:
		return NULL;
	}
}
