// symbols/ranges.h: address ranges that may nest or overlap, each with a value.
// All zeros is an empty set. Add ranges, sort once, then search.
#pragma once
#include "base/vector.h"

struct sonde_range {
	uint64_t start, end;
	uint32_t value;
	/// One more than the position of the nearest earlier range that ends later, or 0.
	uint32_t outer;
};

struct sonde_ranges {
	struct sonde_range *items;
	size_t count, capacity;
};

/// An empty range is left out.
static inline void sonde_ranges_add(struct sonde_ranges *ranges, uint64_t start, uint64_t end,
				    uint32_t value)
{
	if (start < end)
		sonde_vector_push(ranges, (struct sonde_range){ start, end, value, 0 });
}

/// Orders by start, then the longest first. Equal ranges keep their order.
void sonde_ranges_sort(struct sonde_ranges *ranges);
/// Of the ranges that hold the address, the last in order, which is the innermost. NULL if none.
const struct sonde_range *sonde_ranges_find(const struct sonde_ranges *ranges, uint64_t address);
void sonde_ranges_deinit(struct sonde_ranges *ranges);
