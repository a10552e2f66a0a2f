// analysis/breakdown.h: a profile's default metric, summed by function, line, module or thread.
#pragma once
#include "base/macros.h"
#include "profile/profile.h"

/// The sums of the rows that have the default metric.
struct sonde_weights {
	int64_t total;
	/// One item for each row of the table.
	int64_t *of_stack, *of_thread, *samples_of_thread;
};

struct sonde_weights sonde_weights_of(const struct sonde_profile *profile);
void sonde_weights_deinit(struct sonde_weights *weights);

enum sonde_grouping {
	SONDE_BY_FUNCTION,
	SONDE_BY_LINE,
	/// By base name.
	SONDE_BY_MODULE,
	SONDE_BY_THREAD,
	SONDE_BY_PROCESS,
};

struct sonde_row {
	/// A thread, a process, or else a frame that stands for the group. Frame 0 stands for
	/// samples without a stack.
	uint32_t id;
	/// `total` includes callees, and counts a sample once however often the group recurs in it.
	int64_t self, total;
	/// For threads and processes only.
	int64_t samples;
	/// It orders rows that weigh the same, since ids depend on when names arrived.
	const char *name;
};

struct sonde_rows {
	struct sonde_row *items;
	size_t count, capacity;
};

/// The groups that weigh anything, the greatest `self` first. Inlined frames count like others.
struct sonde_rows sonde_rows_by(const struct sonde_profile *profile,
				const struct sonde_weights *weights, enum sonde_grouping grouping);
void sonde_rows_sort_by_total(struct sonde_rows *rows);
void sonde_rows_deinit(struct sonde_rows *rows);

/// What threads and processes have in common.
struct sonde_task {
	const char *name;
	/// The tid or pid.
	int64_t id;
};

struct sonde_task sonde_task_of(const struct sonde_profile *profile, enum sonde_grouping grouping,
				uint32_t id);

bool sonde_is_truncation_mark(const struct sonde_profile *profile, uint32_t frame);

/// Differences of profiles hold negative values, which matter as much as positive ones.
static inline uint64_t sonde_magnitude(int64_t value)
{
	return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

/// Orders the greater magnitude first.
static inline int sonde_compare_magnitudes(int64_t left, int64_t right)
{
	return SONDE_COMPARE(sonde_magnitude(right), sonde_magnitude(left));
}

static inline void sonde_accumulate(int64_t *sum, int64_t amount)
{
	*sum = sonde_saturating_add(*sum, amount);
}
