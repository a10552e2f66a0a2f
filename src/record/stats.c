#include "record/stats.h"

enum { STEPS = SONDE_STEPS_PER_DOUBLING, STEP_BITS = __builtin_ctz(STEPS) };

void sonde_timings_add(struct sonde_timings *timings, int64_t ns)
{
	ns = SONDE_MAX(ns, 0);
	timings->least_ns = timings->count++ ? SONDE_MIN(timings->least_ns, ns) : ns;
	timings->greatest_ns = SONDE_MAX(timings->greatest_ns, ns);
	timings->sum_ns += ns;
	int shift = 63 - __builtin_clzll((uint64_t)ns | STEPS) - STEP_BITS;
	timings->buckets[shift * STEPS + (ns >> shift)]++;
}

int64_t sonde_timings_median(const struct sonde_timings *timings)
{
	int bucket = 0;
	for (int64_t seen = timings->buckets[0]; seen * 2 < timings->count;)
		seen += timings->buckets[++bucket];
	int shift = SONDE_MAX(bucket / STEPS - 1, 0);
	int64_t middle_ns =
		((int64_t)(bucket - shift * STEPS) << shift) + ((INT64_C(1) << shift) >> 1);
	return SONDE_MIN(SONDE_MAX(middle_ns, timings->least_ns), timings->greatest_ns);
}
