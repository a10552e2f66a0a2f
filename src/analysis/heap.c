#include "analysis/heap.h"
#include "analysis/breakdown.h"
#include "analysis/my_code.h"
#include "profile/heap.h"
#include "profile/samples.h"

const char *const sonde_heap_measures[SONDE_HEAP_MEASURE_COUNT] = {
	[SONDE_HEAP_ALLOCATED] = SONDE_METRIC_ALLOCATED,
	[SONDE_HEAP_PEAK] = SONDE_METRIC_PEAK,
	[SONDE_HEAP_LEAKED] = SONDE_METRIC_LEAKED,
	[SONDE_HEAP_ALLOCATIONS] = SONDE_METRIC_ALLOCATIONS,
};

void sonde_heap_sums_add(struct sonde_heap_sums *sums, const struct sonde_profile *profile)
{
	int metrics[SONDE_HEAP_MEASURE_COUNT];
	for (size_t i = 0; i < SONDE_HEAP_MEASURE_COUNT; i++) {
		metrics[i] = sonde_profile_find_metric(profile, sonde_heap_measures[i]);
		if (metrics[i] < 0)
			return;
		sonde_vector_extend(&sums->by_stack[i], profile->stacks.count);
	}
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));) {
		for (size_t i = 0; i < SONDE_HEAP_MEASURE_COUNT; i++) {
			int64_t value = sonde_sample_value(sample, metrics[i]);
			sonde_accumulate(&sums->totals[i], value);
			sonde_accumulate(&sums->by_stack[i].items[sample->stack], value);
		}
		if (sample->unwind_error)
			sonde_accumulate(&sums->cut_bytes,
					 sonde_sample_value(sample, metrics[SONDE_HEAP_ALLOCATED]));
	}
}

void sonde_heap_sums_deinit(struct sonde_heap_sums *sums)
{
	for (size_t i = 0; i < SONDE_HEAP_MEASURE_COUNT; i++)
		sonde_vector_deinit(&sums->by_stack[i]);
}

static uint32_t blamed_frame(const struct sonde_profile *profile, uint32_t stack,
			     const bool *is_external)
{
	const struct sonde_stack *stacks = profile->stacks.items;
	// A program's entry code is its own too, but says nothing.
	for (uint32_t at = stack; stacks[at].parent; at = stacks[at].parent)
		for (uint32_t frame = profile->names.items[stacks[at].location]; frame;
		     frame = profile->frames.items[frame].inlined_into)
			if (!is_external[frame])
				return frame;
	return profile->names.items[stacks[stack].location];
}

static int compare_tops(const void *a, const void *b)
{
	const struct sonde_heap_top *left = a, *right = b;
	return SONDE_COMPARE(right->amount, left->amount)
		       ?: SONDE_COMPARE(left->frame, right->frame);
}

struct sonde_heap_tops sonde_heap_tops_of(const struct sonde_heap_sums *sums,
					  const struct sonde_profile *profile,
					  enum sonde_heap_measure measure, size_t limit)
{
	SONDE_AUTO_FREE bool *is_external = sonde_alloc(profile->frames.count, sizeof *is_external);
	sonde_mark_external_frames(profile, is_external);
	SONDE_SCOPED(sonde_map) ids = { 0 };
	struct sonde_heap_tops tops = { 0 };
	for (uint32_t stack = 1; stack < sums->by_stack[measure].count; stack++) {
		int64_t amount = sums->by_stack[measure].items[stack];
		uint32_t frame = amount > 0 ? blamed_frame(profile, stack, is_external) : 0;
		if (frame == 0)
			continue;
		uint32_t id = sonde_map_intern(&ids, profile->frames.items[frame].function,
					       (uint32_t)tops.count + 1);
		sonde_vector_extend(&tops, id);
		tops.items[id - 1].frame = frame;
		sonde_accumulate(&tops.items[id - 1].amount, amount);
	}
	sonde_vector_sort(&tops, compare_tops);
	tops.count = SONDE_MIN(tops.count, limit);
	return tops;
}
