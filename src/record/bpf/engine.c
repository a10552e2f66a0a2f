#include "record/bpf/engine.h"
#include "record/bpf/program.h"
#include "record/perf/engine.h"
#include "record/perf/rings.h"
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
	LEAST_RING_SIZE = 256 << 10,
	USUAL_RING_SIZE = 8 << 20,
	MAX_TOTAL_RING_SIZE = 256 << 20,
	/// The kernel's own samples are then only for what the program passes up.
	SPARE_RING_SIZE = 1 << 20,
	USUAL_SAMPLE_SIZE = 32 << 10,
};

struct bpf_engine {
	struct sonde_engine engine;
	struct sonde_engine *perf;
	struct sonde_bpf_program program;
	int wakeups;
	/// For each CPU, the stack of the sample whose head is yet to come.
	SONDE_VECTOR(struct sonde_buffer) stacks;
};

static struct bpf_engine *bpf_of(struct sonde_engine *engine)
{
	return (struct bpf_engine *)engine;
}

static void destroy(struct sonde_engine *engine)
{
	struct bpf_engine *bpf = bpf_of(engine);
	sonde_engine_guard(&bpf->perf);
	sonde_close_guard(&bpf->wakeups);
	sonde_bpf_program_deinit(&bpf->program);
	sonde_vector_each(stack, &bpf->stacks)
		sonde_buffer_deinit(stack);
	sonde_vector_deinit(&bpf->stacks);
	free(bpf);
}

static size_t choose_ring_size(const struct sonde_engine_options *options)
{
	size_t size = options->buffer_size ? LEAST_RING_SIZE : USUAL_RING_SIZE;
	while (size < options->buffer_size)
		size *= 2;
	size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
	while (!options->buffer_size && size > SPARE_RING_SIZE &&
	       size * cpu_count > MAX_TOTAL_RING_SIZE)
		size /= 2;
	return size;
}

/// A tracepoint takes no program of this kind, so the kernel copies its stacks.
static bool has_tracepoint(const struct sonde_triggers *triggers)
{
	for (size_t i = 0; i < triggers->count; i++)
		if (triggers->items[i].type == PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

static struct sonde_error *open_engine(const struct sonde_engine_options *options,
				       struct sonde_engine **ret)
{
	struct bpf_engine *bpf = SONDE_NEW(struct bpf_engine);
	bpf->engine.type = &sonde_bpf_engine;
	bpf->wakeups = -1;
	SONDE_AUTO(sonde_engine) engine = &bpf->engine;
	size_t ring_size = choose_ring_size(options);
	SONDE_TRY(sonde_bpf_program_load(ring_size, &bpf->program));
	struct sonde_engine_options inner = *options;
	inner.forbids_stops = true; // the program copies whole stacks
	if (!has_tracepoint(options->triggers))
		inner.buffer_size = SPARE_RING_SIZE;
	SONDE_TRY(sonde_perf_engine.open(&inner, &bpf->perf));
	sonde_perf_use_program(bpf->perf, bpf->program.fd);
	sonde_vector_extend(&bpf->stacks, bpf->program.rings.count);
	sonde_vector_each(fd, &bpf->perf->fds)
		sonde_vector_push(&engine->fds, *fd);
	engine->drain_interval_ns = sonde_perf_expected_gap_ns(options->triggers) *
				    (int64_t)(ring_size / USUAL_SAMPLE_SIZE) / 6;
	if (has_tracepoint(options->triggers))
		engine->drain_interval_ns =
			SONDE_MIN(engine->drain_interval_ns, bpf->perf->drain_interval_ns);
	engine->takes_stacks_at_switches = bpf->perf->takes_stacks_at_switches;
	// A ring is readable whenever it holds anything, so only the program's wake-ups are
	// watched.
	bpf->wakeups = epoll_create1(EPOLL_CLOEXEC);
	if (bpf->wakeups < 0)
		return sonde_error_os(errno, "cannot watch the BPF rings");
	sonde_vector_each(ring, &bpf->program.rings)
		epoll_ctl(bpf->wakeups, EPOLL_CTL_ADD, ring->fd,
			  &(struct epoll_event){ EPOLLIN | EPOLLET });
	sonde_vector_push(&engine->fds, bpf->wakeups);
	*ret = SONDE_MOVE(engine);
	return NULL;
}

struct draining {
	struct bpf_engine *bpf;
	int cpu;
	struct sonde_buffer *events;
	size_t limit;
};

/// A page that was never touched holds zeros.
static void add_page(struct sonde_buffer *stack, const struct sonde_bpf_page *page)
{
	if (page->kind == SONDE_BPF_FIRST_PAGE)
		stack->size = 0;
	size_t hole = page->offset - stack->size;
	memset(sonde_buffer_reserve(stack, hole), 0, hole);
	stack->size += hole;
	sonde_buffer_add(stack, page->bytes, page->size);
}

static void add_sample(const struct draining *draining, const struct sonde_bpf_head *head,
		       const struct sonde_buffer *stack)
{
	// A chain that perf made starts with a number that says whose addresses follow.
	size_t mark_count =
		head->kernel_depth > 0 && head->kernel_addresses[0] >= (uint64_t)PERF_CONTEXT_MAX;
	struct sonde_sample_event sample = {
		.event = { .time_ns = (int64_t)head->time_ns, .task = { head->pid, head->tid } },
		.weight = (int64_t)head->period,
		.skipped = head->stride - 1,
		.cpu = draining->cpu,
		.cpu_mode = head->is_in_kernel ? SONDE_CPU_MODE_KERNEL : SONDE_CPU_MODE_USER,
		.kernel_depth = (uint32_t)(head->kernel_depth - mark_count),
		.block_count = 1,
		.has_user_state = true,
		.is_stack_capped = head->is_capped,
	};
	size_t chain_size = sample.kernel_depth * sizeof(uint64_t);
	size_t size = sizeof sample + chain_size + sizeof(struct sonde_event_block) + stack->size;
	bool has_room = draining->events->size + size <= draining->limit;
	if (!sonde_perf_admit_sample(draining->bpf->perf, head->event_id, has_room, &sample))
		return;
	sample.arch->load_perf_registers(sample.arch->perf_register_mask, head->registers,
					 &sample.registers);
	struct sonde_event_block block = { sample.registers.values[sample.arch->sp], stack->size };
	struct sonde_sample_event *stored = sonde_event_add(draining->events, sample.event, size);
	sample.event = stored->event;
	*stored = sample;
	uint8_t *next = mempcpy(stored + 1, head->kernel_addresses + mark_count, chain_size);
	memcpy(mempcpy(next, &block, sizeof block), stack->data, stack->size);
}

static void take_record(void *context, const void *record)
{
	const struct draining *draining = context;
	struct sonde_buffer *stack = &draining->bpf->stacks.items[draining->cpu];
	if (*(const uint32_t *)record == SONDE_BPF_HEAD)
		add_sample(draining, record, stack);
	else
		add_page(stack, record);
}

static void drain(struct sonde_engine *engine, struct sonde_buffer *events, size_t limit)
{
	enum { WAKEUPS_AT_ONCE = 64 };
	struct bpf_engine *bpf = bpf_of(engine);
	epoll_wait(bpf->wakeups, (struct epoll_event[WAKEUPS_AT_ONCE]){ 0 }, WAKEUPS_AT_ONCE, 0);
	for (size_t cpu = 0; cpu < bpf->program.rings.count; cpu++)
		sonde_bpf_ring_drain(&bpf->program.rings.items[cpu], take_record,
				     &(struct draining){ bpf, (int)cpu, events, limit });
	bpf->perf->type->drain(bpf->perf, events, limit);
}

static struct sonde_error *watch_task(struct sonde_engine *engine, int32_t pid, int32_t only_tid)
{
	return sonde_perf_engine.watch_task(bpf_of(engine)->perf, pid, only_tid);
}

static bool watch_cpus(struct sonde_engine *engine, const struct sonde_words *cgroups)
{
	return sonde_perf_engine.watch_cpus(bpf_of(engine)->perf, cgroups);
}

static void set_sampling(struct sonde_engine *engine, bool is_on)
{
	sonde_perf_engine.set_sampling(bpf_of(engine)->perf, is_on);
}

static void count_losses(struct sonde_engine *engine, struct sonde_buffer *events, bool is_last)
{
	sonde_perf_engine.count_losses(bpf_of(engine)->perf, events, is_last);
}

const struct sonde_engine_type sonde_bpf_engine = {
	.name = "bpf",
	.open = open_engine,
	.watch_task = watch_task,
	.watch_cpus = watch_cpus,
	.set_sampling = set_sampling,
	.drain = drain,
	.count_losses = count_losses,
	.destroy = destroy,
};
