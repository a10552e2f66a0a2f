// profile/samples.h: adding samples and reading them back. They are stored per thread, in about
// five bytes each, and spill to a temporary file when there are many.
#pragma once
#include "base/column.h"
#include "profile/profile.h"

enum sonde_cpu_mode {
	SONDE_CPU_MODE_UNKNOWN,
	SONDE_CPU_MODE_USER,
	SONDE_CPU_MODE_KERNEL,
	SONDE_CPU_MODE_HYPERVISOR,
	SONDE_CPU_MODE_GUEST_USER,
	SONDE_CPU_MODE_GUEST_KERNEL,
	SONDE_CPU_MODE_COUNT,
};

/// "user", "guest_kernel" and so on; "" for unknown.
const char *sonde_cpu_mode_name(enum sonde_cpu_mode mode);

/// One row: a sample, or in formats without times the sum of many.
struct sonde_sample {
	int64_t time_ns;
	uint32_t thread;
	/// 0 if it has no frames.
	uint32_t stack;
	uint32_t labels;
	/// A string: why the stack is cut (see profile/causes.h), or 0. A cut stack's root is
	/// SONDE_TRUNCATED_NAME.
	uint32_t unwind_error;
	int32_t cpu;
	enum sonde_cpu_mode cpu_mode;
	/// Bit i says that `values[i]` holds a value for metric i. Other items are undefined.
	uint32_t metrics;
	int64_t values[SONDE_MAX_METRICS];
};

/// A sample with nothing known. It is large: in a loop, make one and change what differs.
#define SONDE_BLANK_SAMPLE \
	((struct sonde_sample){ .time_ns = SONDE_NO_TIME, .cpu = SONDE_NO_NUMBER })

static inline void sonde_sample_set(struct sonde_sample *sample, int metric, int64_t value)
{
	sample->metrics |= 1U << metric;
	sample->values[metric] = value;
}

/// `metric` may be -1, which no sample has.
static inline bool sonde_sample_has(const struct sonde_sample *sample, int metric)
{
	return metric >= 0 && (sample->metrics >> metric & 1);
}

static inline int64_t sonde_sample_value(const struct sonde_sample *sample, int metric)
{
	return sonde_sample_has(sample, metric) ? sample->values[metric] : 0;
}

/// Widens the profile's span to hold `time_ns`, which may be SONDE_NO_TIME.
static inline void sonde_profile_cover(struct sonde_profile *profile, int64_t time_ns)
{
	if (time_ns > profile->end_ns)
		profile->end_ns = time_ns;
	if ((time_ns < profile->start_ns || profile->start_ns == SONDE_NO_TIME) &&
	    time_ns != SONDE_NO_TIME)
		profile->start_ns = time_ns;
}

/// The sample's ids must exist. Times may come in any order, but a thread whose samples are out
/// of order is sorted in memory at the end.
void sonde_profile_add_sample(struct sonde_profile *profile, const struct sonde_sample *sample);

enum { SONDE_RUN_SIZE = 256 };

/// Samples in a row that differ only in stack, time and one metric's value.
struct sonde_sample_run {
	int64_t stacks[SONDE_RUN_SIZE], times_ns[SONDE_RUN_SIZE], values[SONDE_RUN_SIZE];
};

/// Adds `count` samples that are otherwise like `sample`, which is left holding the last of them.
/// It is several times faster than adding each if they are in order and `metric` is their last.
void sonde_profile_add_run(struct sonde_profile *profile, struct sonde_sample *sample, int metric,
			   const struct sonde_sample_run *run, size_t count);

/// Stable, and free if the samples are in order. Samples without a time come first.
void sonde_profile_sort_samples(struct sonde_profile *profile, uint32_t thread);

/// Reads samples thread by thread:
///   SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
///   for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));)
struct sonde_samples {
	const struct sonde_profile *profile;
	struct sonde_spool_reader spool;
	uint32_t last_thread;
	int64_t last_time_ns;
	/// The rest of a run. Item i of `values` and `gaps_ns` is for the sample before stack i.
	struct sonde_column stacks, values, gaps_ns;
	size_t run_position, run_count, run_metric;
	struct sonde_sample current;
};

struct sonde_samples sonde_samples_of_thread(const struct sonde_profile *profile, uint32_t thread);
struct sonde_samples sonde_samples_of_all(const struct sonde_profile *profile);
bool sonde_samples_next_record(struct sonde_samples *samples);

/// Valid until the next call. NULL at the end.
static inline const struct sonde_sample *sonde_samples_next(struct sonde_samples *samples)
{
	struct sonde_sample *sample = &samples->current;
	size_t at = samples->run_position;
	if (at == samples->run_count)
		return sonde_samples_next_record(samples) ? sample : NULL;
	samples->run_position++;
	sample->stack = (uint32_t)sonde_column_get(samples->stacks, at);
	sample->values[samples->run_metric] = sonde_column_get(samples->values, at + 1);
	sample->time_ns = samples->last_time_ns =
		(int64_t)((uint64_t)samples->last_time_ns +
			  (uint64_t)sonde_column_get(samples->gaps_ns, at));
	return sample;
}

/// Samples that differ from one only in stack, time and the value of `metric`.
struct sonde_alike_samples {
	size_t count;
	int metric;
	struct sonde_column stacks, values;
};

/// Skips those that directly follow the sample just read, for sums that need no times. There may be
/// none. They are valid as long as that sample, which gets the last one's value.
struct sonde_alike_samples sonde_samples_take_alike(struct sonde_samples *samples);
void sonde_samples_deinit(struct sonde_samples *samples);

/// Reads the samples of all threads in time order, in the same way.
struct sonde_timeline {
	SONDE_VECTOR(struct sonde_samples) threads;
	SONDE_VECTOR(struct sonde_samples *) heap;
	bool has_started;
};

struct sonde_timeline sonde_timeline_of(const struct sonde_profile *profile);
const struct sonde_sample *sonde_timeline_next(struct sonde_timeline *timeline);
void sonde_timeline_deinit(struct sonde_timeline *timeline);
