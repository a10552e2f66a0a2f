// analysis/scatter.h: adds to sums all over a large array. Each addition waits its turn while its
// sum is fetched, so that the cache misses overlap.
#pragma once
#include "analysis/breakdown.h"

enum { SONDE_SCATTER_DELAY = 16 };

/// Set `sums`, which has at least one item, and leave the rest zero.
struct sonde_scatter {
	int64_t *sums;
	size_t count;
	uint32_t ids[SONDE_SCATTER_DELAY];
	int64_t amounts[SONDE_SCATTER_DELAY];
};

static inline void sonde_scatter_add(struct sonde_scatter *scatter, uint32_t id, int64_t amount)
{
	size_t slot = scatter->count++ % SONDE_SCATTER_DELAY;
	__builtin_prefetch(&scatter->sums[id], 1);
	sonde_accumulate(&scatter->sums[scatter->ids[slot]], scatter->amounts[slot]);
	scatter->ids[slot] = id;
	scatter->amounts[slot] = amount;
}

static inline void sonde_scatter_finish(struct sonde_scatter *scatter)
{
	for (int i = 0; i < SONDE_SCATTER_DELAY; i++)
		sonde_scatter_add(scatter, 0, 0);
}
