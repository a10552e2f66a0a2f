#include "symbols/ranges.h"
#include <string.h>

static bool goes_before(const struct sonde_range *a, const struct sonde_range *b)
{
	return a->start != b->start ? a->start < b->start : a->end > b->end;
}

/// Unlike qsort it is stable, and nearly free for the sorted runs that linkers leave.
static void merge_sort(struct sonde_range *items, size_t count, struct sonde_range *spare)
{
	if (count < 2)
		return;
	size_t half = count / 2;
	merge_sort(items, half, spare);
	merge_sort(items + half, count - half, spare);
	if (!goes_before(&items[half], &items[half - 1]))
		return;
	memcpy(spare, items, half * sizeof *items);
	for (size_t left = 0, right = half, out = 0; left < half; out++) {
		bool takes_right = right < count && goes_before(&items[right], &spare[left]);
		items[out] = takes_right ? items[right++] : spare[left++];
	}
}

static bool is_sorted(const struct sonde_ranges *ranges)
{
	for (size_t i = 1; i < ranges->count; i++)
		if (goes_before(&ranges->items[i], &ranges->items[i - 1]))
			return false;
	return true;
}

void sonde_ranges_sort(struct sonde_ranges *ranges)
{
	struct sonde_range *items = ranges->items;
	if (!is_sorted(ranges)) {
		SONDE_AUTO_FREE struct sonde_range *spare =
			sonde_realloc(NULL, ranges->count / 2 + 1, sizeof *spare);
		merge_sort(items, ranges->count, spare);
	}
	for (uint32_t i = 0; i < ranges->count; i++) {
		uint32_t outer = i;
		while (outer > 0 && items[outer - 1].end <= items[i].end)
			outer = items[outer - 1].outer;
		items[i].outer = outer;
	}
}

const struct sonde_range *sonde_ranges_find(const struct sonde_ranges *ranges, uint64_t address)
{
	size_t position = sonde_vector_count_up_to(ranges, start, address);
	while (position > 0 && ranges->items[position - 1].end <= address)
		position = ranges->items[position - 1].outer;
	return position > 0 ? &ranges->items[position - 1] : NULL;
}

void sonde_ranges_deinit(struct sonde_ranges *ranges)
{
	sonde_vector_deinit(ranges);
}
