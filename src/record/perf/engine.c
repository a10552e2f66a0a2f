#include "record/perf/engine.h"
#include "base/clock.h"
#include "profile/causes.h"
#include "record/perf/records.h"
#include "record/perf/watch.h"
#include <sys/ioctl.h>
#include <unistd.h>

struct perf_engine {
	struct sonde_engine engine;
	struct sonde_perf_watch watch;
	struct sonde_buffer record;
	/// If samplers may overlap: the one whose samples count, for each thread and CPU.
	struct sonde_map chosen_samplers;
	/// `taken` includes those that were dropped here.
	int64_t taken, ring_losses, queue_losses, lost_records, started_threads, ended_threads;
	bool was_throttled;
};

static void destroy(struct sonde_engine *engine)
{
	struct perf_engine *perf = (struct perf_engine *)engine;
	sonde_perf_watch_deinit(&perf->watch);
	sonde_buffer_deinit(&perf->record);
	sonde_map_deinit(&perf->chosen_samplers);
	free(perf);
}

static struct sonde_error *open_engine(const struct sonde_engine_options *options,
				       struct sonde_engine **ret)
{
	struct perf_engine *perf = SONDE_NEW(struct perf_engine);
	perf->engine.type = &sonde_perf_engine;
	SONDE_AUTO(sonde_engine) engine = &perf->engine;
	SONDE_TRY(sonde_perf_watch_open(&perf->watch, options));
	sonde_vector_each(cpu, &perf->watch.cpus) {
		int64_t capacity = (int64_t)(cpu->samples.size / SONDE_PERF_SAMPLE_SIZE);
		engine->drain_interval_ns =
			SONDE_MIN(options->period_ns, SONDE_SECOND) * capacity / 6;
		sonde_vector_push(&engine->fds, cpu->samples.fd);
		sonde_vector_push(&engine->fds, cpu->tracked.fd);
	}
	*ret = SONDE_MOVE(engine);
	return NULL;
}

static void set_sampling(struct sonde_engine *engine, bool is_on)
{
	struct perf_engine *perf = (struct perf_engine *)engine;
	sonde_vector_each(fd, &perf->watch.samplers)
		ioctl(*fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void add_loss(struct sonde_buffer *events, int64_t time_ns, enum sonde_loss_kind kind,
		     const char *cause, int64_t total)
{
	struct sonde_event header = { .kind = SONDE_EVENT_LOSS, .time_ns = time_ns };
	struct sonde_loss_event *event = sonde_event_add(events, header, sizeof *event);
	*event = (struct sonde_loss_event){ event->event, kind, cause, total };
}

static int64_t read_lost_count(const struct sonde_ring *ring)
{
	int64_t count;
	sonde_ring_copy(ring, sizeof(struct perf_event_header) + sizeof(uint64_t), &count,
			sizeof count);
	return count;
}

static bool is_duplicate(struct perf_engine *perf, const struct sonde_perf_sample_head *head,
			 int cpu)
{
	uint32_t sampler = (uint32_t)head->event_id | 1U << 31;
	uint64_t key = sonde_map_pair((uint32_t)head->task.tid, (uint32_t)cpu);
	return perf->watch.may_overlap &&
	       sonde_map_intern(&perf->chosen_samplers, key, sampler) != sampler;
}

static void drain_sample(struct perf_engine *perf, struct sonde_perf_cpu *cpu,
			 struct sonde_buffer *events, size_t limit)
{
	struct sonde_perf_sample_head head;
	sonde_ring_copy(&cpu->samples, 0, &head, sizeof head);
	perf->taken++;
	if (is_duplicate(perf, &head, cpu->number))
		return;
	if (events->size + head.header.size > limit)
		perf->queue_losses++;
	else
		sonde_perf_add_sample(&perf->watch.attributes, &cpu->samples, &head, cpu->number,
				      events);
}

static void drain_samples(struct perf_engine *perf, struct sonde_perf_cpu *cpu,
			  struct sonde_buffer *events, size_t limit)
{
	struct sonde_ring *ring = &cpu->samples;
	struct perf_event_header header;
	for (sonde_ring_refresh(ring); sonde_ring_peek(ring, &header);
	     sonde_ring_consume(ring, &header)) {
		if (header.type == PERF_RECORD_SAMPLE)
			drain_sample(perf, cpu, events, limit);
		else if (header.type == PERF_RECORD_LOST)
			perf->ring_losses += read_lost_count(ring);
		else if (header.type == PERF_RECORD_THROTTLE)
			perf->was_throttled = true;
	}
}

static void note_exit(struct perf_engine *perf, int32_t tid)
{
	perf->ended_threads++;
	if (perf->watch.may_overlap)
		sonde_vector_each(cpu, &perf->watch.cpus)
			sonde_map_set(&perf->chosen_samplers,
				      sonde_map_pair((uint32_t)tid, (uint32_t)cpu->number), 0);
}

static void drain_tracked(struct perf_engine *perf, struct sonde_ring *ring,
			  struct sonde_buffer *events)
{
	// The kernel reports a loss only when there is room again. A full ring is the first sign.
	enum { LARGEST_RECORD = 4096 + 128 };
	sonde_ring_refresh(ring);
	bool was_full = ring->head - ring->tail + LARGEST_RECORD > ring->size;
	int64_t last_ns = 0, lost_before = perf->lost_records;
	struct perf_event_header header;
	for (; sonde_ring_peek(ring, &header); sonde_ring_consume(ring, &header)) {
		if (header.type == PERF_RECORD_LOST)
			perf->lost_records += read_lost_count(ring);
		size_t size = header.size - sizeof header;
		uint8_t *body = sonde_buffer_reserve(&perf->record, size);
		sonde_ring_copy(ring, sizeof header, body, size);
		const struct sonde_event *event =
			sonde_perf_add_tracked(&header, sonde_cursor_over(body, size), events);
		if (event)
			last_ns = event->time_ns;
		perf->started_threads += event && event->kind == SONDE_EVENT_FORK;
		if (event && event->kind == SONDE_EVENT_EXIT)
			note_exit(perf, event->task.tid);
	}
	if (was_full)
		sonde_event_add(events,
				(struct sonde_event){ .kind = SONDE_EVENT_GAP, .time_ns = last_ns },
				sizeof(struct sonde_event));
	if (perf->lost_records > lost_before)
		add_loss(events, last_ns, SONDE_LOSS_RECORDS, SONDE_CAUSE_RING_FULL,
			 perf->lost_records);
}

static void drain(struct sonde_engine *engine, struct sonde_buffer *events, size_t limit)
{
	struct perf_engine *perf = (struct perf_engine *)engine;
	sonde_vector_each(cpu, &perf->watch.cpus)
		drain_samples(perf, cpu, events, limit);
	sonde_vector_each(cpu, &perf->watch.cpus)
		drain_tracked(perf, &cpu->tracked, events);
}

/// The clock behind the samples counts all CPU time, also where no sample may be taken.
static void read_samplers(const struct perf_engine *perf, int64_t *ret_cpu_ns, int64_t *ret_lost)
{
	sonde_vector_each(fd, &perf->watch.samplers) {
		int64_t values[2] = { 0 };
		if (read(*fd, values, sizeof values) > 0) {
			*ret_cpu_ns += values[0];
			*ret_lost += values[1];
		}
	}
}

static void count_losses(struct sonde_engine *engine, struct sonde_buffer *events, bool is_last)
{
	// Reading visits the event of every thread on every CPU, and must not hold up draining.
	enum { MAX_EVENTS_READ_EARLY = 256 };
	struct perf_engine *perf = (struct perf_engine *)engine;
	int64_t inherited =
		(perf->started_threads - perf->ended_threads) * (int64_t)perf->watch.cpus.count;
	bool reads =
		is_last || (int64_t)perf->watch.samplers.count + inherited <= MAX_EVENTS_READ_EARLY;
	int64_t cpu_ns = 0, lost = 0;
	if (reads)
		read_samplers(perf, &cpu_ns, &lost);
	lost = SONDE_MAX(lost, perf->ring_losses);
	int64_t now_ns = sonde_monotonic_ns();
	add_loss(events, now_ns, SONDE_LOSS_SAMPLES, SONDE_CAUSE_RING_FULL, lost);
	add_loss(events, now_ns, SONDE_LOSS_SAMPLES, SONDE_CAUSE_QUEUE_FULL, perf->queue_losses);
	if (!reads)
		return;

	const struct perf_event_attr *sampler = &perf->watch.attributes.sampler;
	int64_t period_ns = (int64_t)sampler->sample_period;
	int64_t unseen_ns = SONDE_MAX(cpu_ns - (perf->taken + lost) * period_ns, 0);
	// On average a thread ends half way through a period.
	int64_t leftover_ns = SONDE_MIN(perf->ended_threads * period_ns / 2, unseen_ns);
	int64_t rest_ns = unseen_ns - leftover_ns;
	int64_t throttled_ns = perf->was_throttled ? rest_ns : 0;
	int64_t kernel_ns = sampler->exclude_kernel ? rest_ns - throttled_ns : 0;
	add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_KERNEL_HIDDEN, kernel_ns);
	add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_THROTTLED, throttled_ns);
	add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_BETWEEN_SAMPLES,
		 unseen_ns - throttled_ns - kernel_ns);
}

const struct sonde_engine_type sonde_perf_engine = {
	.name = "perf",
	.open = open_engine,
	.set_sampling = set_sampling,
	.drain = drain,
	.count_losses = count_losses,
	.destroy = destroy,
};
