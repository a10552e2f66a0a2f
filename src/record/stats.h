// record/stats.h: how the recorder itself fared. All zeros is an empty set of figures.
#pragma once
#include "base/vector.h"

enum { SONDE_STEPS_PER_DOUBLING = 32, SONDE_TIMING_BUCKETS = 60 * SONDE_STEPS_PER_DOUBLING };

/// Many durations, in constant memory.
struct sonde_timings {
	int64_t count, sum_ns, least_ns, greatest_ns;
	int64_t buckets[SONDE_TIMING_BUCKETS];
};

void sonde_timings_add(struct sonde_timings *timings, int64_t ns);
/// Within 2 %. 0 if there are none.
int64_t sonde_timings_median(const struct sonde_timings *timings);

struct sonde_recorder_stats {
	/// Of unwinding and storing one sample.
	struct sonde_timings processing;
	/// For each of the profile's processes, its samples that lay in no known mapping.
	SONDE_VECTOR(int64_t) unmapped_samples;
};
