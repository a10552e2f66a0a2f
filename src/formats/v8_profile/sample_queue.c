#include "formats/v8_profile/sample_queue.h"
#include "profile/builder.h"
#include <inttypes.h>

enum { SAMPLES, WALL };

struct sonde_v8_sink sonde_v8_sink_of(struct sonde_profile *profile)
{
	sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
	sonde_profile_metric(profile, SONDE_METRIC_WALL, SONDE_UNIT_NANOSECONDS);
	return (struct sonde_v8_sink){ profile, SONDE_BLANK_SAMPLE,
				       sonde_profile_string(
					       profile, "the file lacks a node of the call tree") };
}

static int compare_times(const void *a, const void *b)
{
	return SONDE_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void sonde_v8_sink_finish(struct sonde_v8_sink *sink, struct sonde_notices notices)
{
	qsort(sink->intervals, sink->interval_count, sizeof sink->intervals[0], compare_times);
	sink->profile->interval_ns = sink->intervals[sink->interval_count / 2];
	if (sink->untimed_count > 0)
		sonde_notify(notices, "the file gives no time for %" PRIu64 " of its samples",
			     sink->untimed_count);
}

/// Makes the sink's sample hold what the tick shares with others of its kind.
static struct sonde_sample *sample_like(struct sonde_v8_sink *sink, uint32_t thread,
					struct sonde_v8_tick tick)
{
	struct sonde_sample *sample = &sink->sample;
	sample->thread = thread;
	sample->unwind_error = tick.place & SONDE_V8_TRUNCATED ? sink->absent_node_cause : 0;
	sample->metrics = 1U << SAMPLES;
	sample->values[SAMPLES] = tick.count;
	return sample;
}

static void add_untimed(struct sonde_v8_sink *sink, uint32_t thread, struct sonde_v8_tick tick)
{
	if (tick.place & SONDE_V8_GAP)
		return;
	struct sonde_sample *sample = sample_like(sink, thread, tick);
	sample->time_ns = SONDE_NO_TIME;
	sample->stack = tick.place & SONDE_V8_STACK_MASK;
	sink->untimed_count += tick.count;
	sonde_profile_add_sample(sink->profile, sample);
}

/// Takes ticks while they are of the first one's kind, and returns how many.
static size_t fill_run(struct sonde_sample_run *run, const struct sonde_v8_tick *ticks,
		       size_t count)
{
	struct sonde_v8_tick first = ticks[0];
	size_t i = 0;
	for (; i < count && ticks[i].count == first.count &&
	       (ticks[i].place ^ first.place) <= SONDE_V8_STACK_MASK;
	     i++) {
		int64_t time_ns = ticks[i].time_ns, end_ns = ticks[i + 1].time_ns;
		run->stacks[i] = ticks[i].place & SONDE_V8_STACK_MASK;
		run->times_ns[i] = time_ns;
		run->values[i] = end_ns > time_ns ? sonde_saturating_add(end_ns, -time_ns) : 0;
	}
	return i;
}

/// One more tick follows them, whose time ends the last.
static void add_timed(struct sonde_v8_sink *sink, uint32_t thread,
		      const struct sonde_v8_tick *ticks, size_t count)
{
	for (size_t taken; count > 0; ticks += taken, count -= taken) {
		struct sonde_sample_run run;
		taken = fill_run(&run, ticks, count);
		if (ticks->place & SONDE_V8_GAP)
			continue;
		for (size_t i = 0; i < taken && sink->interval_count < SONDE_V8_INTERVALS; i++)
			if (run.values[i] > 0)
				sink->intervals[sink->interval_count++] = run.values[i];
		sonde_profile_add_run(sink->profile, sample_like(sink, thread, *ticks), WALL, &run,
				      taken);
	}
}

/// Puts the tick among the last few of `count` that are in order.
static inline void insert(struct sonde_v8_tick *sorted, size_t count, struct sonde_v8_tick tick)
{
	size_t at = count;
	if (SONDE_UNLIKELY(at > 0 && sorted[at - 1].time_ns > tick.time_ns)) {
		if (count >= SONDE_V8_QUEUE_SIZE)
			tick.time_ns = SONDE_MAX(tick.time_ns,
						 sorted[count + 1 - SONDE_V8_QUEUE_SIZE].time_ns);
		for (; at > 0 && sorted[at - 1].time_ns > tick.time_ns; at--)
			sorted[at] = sorted[at - 1];
	}
	sorted[at] = tick;
}

void sonde_v8_queue_add(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue,
			const struct sonde_v8_tick *ticks, size_t count)
{
	struct sonde_v8_tick sorted[SONDE_V8_QUEUE_SIZE + SONDE_RUN_SIZE];
	size_t total = queue->count;
	memcpy(sorted, queue->ticks, total * sizeof *sorted);
	for (size_t i = 0; i < count; i++) {
		if (SONDE_UNLIKELY(ticks[i].time_ns == SONDE_NO_TIME))
			add_untimed(sink, queue->thread, ticks[i]);
		else
			insert(sorted, total++, ticks[i]);
	}
	queue->count = SONDE_MIN(total, SONDE_V8_QUEUE_SIZE);
	add_timed(sink, queue->thread, sorted, total - queue->count);
	memcpy(queue->ticks, sorted + total - queue->count, queue->count * sizeof *sorted);
}

void sonde_v8_queue_finish(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue, int64_t end_ns)
{
	if (queue->count == 0)
		return;
	struct sonde_v8_tick ticks[SONDE_V8_QUEUE_SIZE + 1];
	memcpy(ticks, queue->ticks, sizeof queue->ticks);
	ticks[queue->count].time_ns = end_ns;
	add_timed(sink, queue->thread, ticks, queue->count);
	queue->count = 0;
	sonde_profile_cover(sink->profile, end_ns);
}
