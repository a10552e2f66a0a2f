// profile/periods.h: a set of stretches of time. All zeros is an empty one.
#pragma once
#include "base/vector.h"

/// It includes both ends.
struct sonde_period {
	int64_t start_ns, end_ns;
};

struct sonde_periods {
	struct sonde_period *items;
	size_t count, capacity;
};

/// Sorts them, and joins those that overlap or touch.
void sonde_periods_merge(struct sonde_periods *periods);

/// The one that holds this time, or NULL. They must have been merged.
static inline const struct sonde_period *sonde_periods_find(const struct sonde_periods *periods,
							    int64_t time_ns)
{
	size_t count = sonde_vector_count_up_to(periods, start_ns, time_ns);
	return count > 0 && time_ns <= periods->items[count - 1].end_ns ? &periods->items[count - 1]
									: NULL;
}
