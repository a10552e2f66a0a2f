#include "record/perf/accounts.h"
#include "base/clock.h"
#include "profile/causes.h"

/// Reading must not hold up draining.
enum { MAX_EVENTS_READ_EARLY = 256 };

struct sonde_total sonde_perf_scale(struct sonde_perf_reading reading)
{
	// The CPUs are read one after another, so their times differ a little.
	double share = reading.enabled_ns > 0
			       ? (double)reading.running_ns / (double)reading.enabled_ns
			       : 1;
	if (share > 0.999)
		return (struct sonde_total){ reading.count, SONDE_WHOLE_COVERAGE };
	if (share <= 0)
		return (struct sonde_total){ 0 };
	return (struct sonde_total){ (int64_t)((double)reading.count / share + 0.5),
				     SONDE_MAX((uint32_t)(share * SONDE_WHOLE_COVERAGE), 1) };
}

static void add_total(struct sonde_buffer *events, const struct perf_event_attr *sampler,
		      size_t trigger, struct sonde_perf_reading reading)
{
	struct sonde_event header = { .kind = SONDE_EVENT_TOTAL, .time_ns = sonde_monotonic_ns() };
	struct sonde_total_event *event = sonde_event_add(events, header, sizeof *event);
	event->trigger = (uint32_t)trigger;
	if (sampler->type == PERF_TYPE_SOFTWARE || sampler->type == PERF_TYPE_TRACEPOINT)
		reading.enabled_ns = 0; // they never take turns
	event->total = sonde_perf_scale(reading);
}

/// The clock behind the samples counts all CPU time, also where no sample may be taken.
static void add_unseen(const struct sonde_perf_accounts *accounts,
		       const struct perf_event_attr *clock, int64_t cpu_ns, int64_t samples,
		       struct sonde_buffer *events)
{
	int64_t period_ns = (int64_t)clock->sample_period, now_ns = sonde_monotonic_ns();
	int64_t unseen_ns = SONDE_MAX(cpu_ns - samples * period_ns, 0);
	// On average a thread ends half way through a period.
	int64_t leftover_ns = SONDE_MIN(accounts->ended_threads * period_ns / 2, unseen_ns);
	int64_t rest_ns = unseen_ns - leftover_ns;
	int64_t throttled_ns = accounts->was_throttled ? rest_ns : 0;
	int64_t kernel_ns = clock->exclude_kernel ? rest_ns - throttled_ns : 0;
	sonde_event_add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_KERNEL_HIDDEN,
			     kernel_ns);
	sonde_event_add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_THROTTLED,
			     throttled_ns);
	sonde_event_add_loss(events, now_ns, SONDE_LOSS_UNSEEN_NS, SONDE_CAUSE_BETWEEN_SAMPLES,
			     unseen_ns - throttled_ns - kernel_ns);
}

static bool is_quick_to_read(const struct sonde_perf_accounts *accounts,
			     const struct sonde_perf_watch *watch)
{
	int64_t inherited =
		watch->is_of_cpus ? 0 : accounts->started_threads - accounts->ended_threads;
	return ((int64_t)watch->attachments.count + inherited) *
		       (int64_t)(watch->cpus.count * watch->attributes.sampler_count) <=
	       MAX_EVENTS_READ_EARLY;
}

void sonde_perf_settle(const struct sonde_perf_accounts *accounts,
		       const struct sonde_perf_watch *watch, bool is_last,
		       struct sonde_buffer *events)
{
	size_t count = watch->attributes.sampler_count;
	bool reads = is_last || is_quick_to_read(accounts, watch);
	int64_t lost = 0;
	for (size_t i = 0; reads && i < count; i++) {
		const struct perf_event_attr *sampler = &watch->attributes.samplers[i];
		struct sonde_perf_reading reading = sonde_perf_watch_read(watch, i);
		lost += reading.lost;
		if (i >= watch->attributes.trigger_count)
			continue;
		bool is_clock = sampler->type == PERF_TYPE_SOFTWARE &&
				sampler->config == PERF_COUNT_SW_CPU_CLOCK;
		// A whole CPU's clock also runs while it is idle.
		if (is_clock && watch->is_of_machine)
			continue;
		add_total(events, sampler, i, reading);
		int64_t own_lost = SONDE_MAX(reading.lost, count == 1 ? accounts->ring_losses : 0);
		if (is_clock && !sampler->exclude_user)
			add_unseen(accounts, sampler, reading.count, accounts->taken[i] + own_lost,
				   events);
	}
	int64_t now_ns = sonde_monotonic_ns();
	sonde_event_add_loss(events, now_ns, SONDE_LOSS_SAMPLES, SONDE_CAUSE_RING_FULL,
			     SONDE_MAX(lost, accounts->ring_losses));
	sonde_event_add_loss(events, now_ns, SONDE_LOSS_SAMPLES, SONDE_CAUSE_QUEUE_FULL,
			     accounts->queue_losses);
}
