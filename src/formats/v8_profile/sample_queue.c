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

static inline void add_sample(struct sonde_v8_sink *sink, uint32_t thread,
			      struct sonde_v8_tick tick, int64_t end_ns)
{
	if (SONDE_UNLIKELY(tick.place & SONDE_V8_GAP))
		return;
	struct sonde_sample *sample = &sink->sample;
	sample->thread = thread;
	sample->time_ns = tick.time_ns;
	sample->stack = tick.place & SONDE_V8_STACK_MASK;
	sample->unwind_error = tick.place & SONDE_V8_TRUNCATED ? sink->absent_node_cause : 0;
	sample->metrics = 1U << SAMPLES;
	sample->values[SAMPLES] = tick.count;
	if (SONDE_LIKELY(tick.time_ns != SONDE_NO_TIME)) {
		int64_t duration =
			end_ns > tick.time_ns ? sonde_saturating_add(end_ns, -tick.time_ns) : 0;
		sonde_sample_set(sample, WALL, duration);
		if (SONDE_UNLIKELY(sink->interval_count < SONDE_V8_INTERVALS) && duration > 0)
			sink->intervals[sink->interval_count++] = duration;
	} else {
		sink->untimed_count += tick.count;
	}
	sonde_profile_add_sample(sink->profile, sample);
}

static inline struct sonde_v8_tick *tick_at(struct sonde_v8_queue *queue, uint64_t position)
{
	return &queue->ticks[position % SONDE_V8_QUEUE_SIZE];
}

static inline void remove_first(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue)
{
	struct sonde_v8_tick first = *tick_at(queue, queue->removed++);
	add_sample(sink, queue->thread, first, tick_at(queue, queue->removed)->time_ns);
}

static inline void add_tick(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue,
			    struct sonde_v8_tick tick)
{
	if (SONDE_UNLIKELY(tick.time_ns == SONDE_NO_TIME)) {
		add_sample(sink, queue->thread, tick, SONDE_NO_TIME);
		return;
	}
	if (queue->added - queue->removed == SONDE_V8_QUEUE_SIZE) {
		remove_first(sink, queue);
		tick.time_ns = SONDE_MAX(tick.time_ns, tick_at(queue, queue->removed)->time_ns);
	}
	uint64_t at = queue->added++;
	for (; at > queue->removed && tick_at(queue, at - 1)->time_ns > tick.time_ns; at--)
		*tick_at(queue, at) = *tick_at(queue, at - 1);
	*tick_at(queue, at) = tick;
}

__attribute__((flatten)) void sonde_v8_queue_add(struct sonde_v8_sink *sink,
						 struct sonde_v8_queue *queue,
						 const struct sonde_v8_tick *ticks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_tick(sink, queue, ticks[i]);
}

void sonde_v8_queue_finish(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue, int64_t end_ns)
{
	if (queue->added == queue->removed)
		return;
	while (queue->added - queue->removed > 1)
		remove_first(sink, queue);
	add_sample(sink, queue->thread, *tick_at(queue, queue->removed++), end_ns);
	sonde_profile_cover(sink->profile, end_ns);
}
