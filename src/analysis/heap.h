// analysis/heap.h: sums a profile's heap metrics. They outlive the samples, as a tally does.
// All zeros is an empty set of sums.
#pragma once
#include "profile/profile.h"

enum sonde_heap_measure {
	SONDE_HEAP_ALLOCATED,
	SONDE_HEAP_PEAK,
	SONDE_HEAP_LEAKED,
	SONDE_HEAP_ALLOCATIONS,
	SONDE_HEAP_MEASURE_COUNT,
};

/// Their metrics' names.
extern const char *const sonde_heap_measures[SONDE_HEAP_MEASURE_COUNT];

struct sonde_heap_sums {
	int64_t totals[SONDE_HEAP_MEASURE_COUNT];
	SONDE_VECTOR(int64_t) by_stack[SONDE_HEAP_MEASURE_COUNT];
	/// The allocated bytes whose stacks are cut.
	int64_t cut_bytes;
};

/// Adds the rows that the profile holds now.
void sonde_heap_sums_add(struct sonde_heap_sums *sums, const struct sonde_profile *profile);
void sonde_heap_sums_deinit(struct sonde_heap_sums *sums);

struct sonde_heap_top {
	/// The innermost frame that is the program's own, or else the innermost.
	uint32_t frame;
	int64_t amount;
};

struct sonde_heap_tops {
	struct sonde_heap_top *items;
	size_t count, capacity;
};

/// The functions with the most, the greatest first. The caller frees the items.
struct sonde_heap_tops sonde_heap_tops_of(const struct sonde_heap_sums *sums,
					  const struct sonde_profile *profile,
					  enum sonde_heap_measure measure, size_t limit);
