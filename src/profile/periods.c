#include "profile/periods.h"

static int compare_periods(const void *a, const void *b)
{
	const struct sonde_period *left = a, *right = b;
	return SONDE_COMPARE(left->start_ns, right->start_ns);
}

void sonde_periods_merge(struct sonde_periods *periods)
{
	sonde_vector_sort(periods, compare_periods);
	size_t count = 0;
	sonde_vector_each(period, periods) {
		struct sonde_period *last = count > 0 ? &periods->items[count - 1] : NULL;
		if (last && period->start_ns <= sonde_saturating_add(last->end_ns, 1))
			last->end_ns = SONDE_MAX(last->end_ns, period->end_ns);
		else
			periods->items[count++] = *period;
	}
	periods->count = count;
}
