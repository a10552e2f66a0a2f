// analysis/operations.h: what the chosen spans cost, to be divided by their operations.
#pragma once
#include "analysis/chosen_spans.h"

struct sonde_expense {
	const char *name, *unit;
	double total;
};

struct sonde_expenses {
	struct sonde_expense *items;
	size_t count, capacity;
};

struct sonde_operations {
	/// `count` is 0 if there are none to divide by.
	int64_t count, span_count, total_ns;
	bool has_iterations, covers_all_threads;
	/// The sums of the samples, and how much the counters of each name changed.
	struct sonde_expenses metrics, counters;
};

/// The profile has been filtered by `choice`, and must outlive the result.
struct sonde_operations sonde_operations_of(const struct sonde_profile *profile,
					    const struct sonde_span_choice *choice);
void sonde_operations_deinit(struct sonde_operations *operations);
