// analysis/span_totals.h: a profile's spans and marks summed by name, and its counters in brief.
// Waits are left out: only the long ones are markers, and analysis/waits.h sums them all.
#pragma once
#include "profile/profile.h"

/// A mark has only a name and a count.
struct sonde_span_total {
	/// A string.
	uint32_t name;
	int64_t count, total_ns, least_ns, greatest_ns;
	/// Of those that are iterations; -1 if none is.
	int64_t operations;
};

struct sonde_span_rows {
	struct sonde_span_total *items;
	size_t count, capacity;
};

struct sonde_counter_total {
	const struct sonde_counter *counter;
	double last, least, greatest;
};

struct sonde_span_totals {
	/// The longest in all, and the most frequent, come first.
	struct sonde_span_rows spans, marks;
	/// Those that have points.
	SONDE_VECTOR(struct sonde_counter_total) counters;
};

struct sonde_span_totals sonde_span_totals_of(const struct sonde_profile *profile);
void sonde_span_totals_deinit(struct sonde_span_totals *totals);
