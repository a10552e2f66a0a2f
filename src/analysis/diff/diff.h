// analysis/diff/diff.h: how two profiles differ, by function and by call path.
#pragma once
#include "analysis/diff/noise.h"
#include "base/error.h"
#include "profile/call_tree.h"

struct sonde_change {
	struct sonde_mass masses[SONDE_SIDES];
	/// In percent: of shares, their difference; if absolute, the difference of the weights over
	/// the earlier profile's total.
	double percent;
	/// Corrected for the number of tests. NAN if none was possible.
	double p_value;
};

struct sonde_function_change {
	const struct sonde_match *function;
	struct sonde_change self, total;
};

struct sonde_node_masses {
	struct sonde_mass sides[SONDE_SIDES];
};

struct sonde_diff_side {
	const struct sonde_profile *profile;
	const char *metric, *unit;
	/// Why its weights cannot be tested, as a phrase, or NULL.
	const char *why_no_counts;
};

struct sonde_diff {
	struct sonde_diff_side sides[SONDE_SIDES];
	struct sonde_baseline baseline;
	bool is_tested;
	/// Counts of samples were turned into time, since their intervals differ.
	bool is_timed_by_intervals;
	/// See sonde_noise_percent(). NAN without a test.
	double noise_percent;
	struct sonde_change whole;
	struct sonde_matches matches;
	/// Those with a weight on either side, in no order.
	SONDE_VECTOR(struct sonde_function_change) functions;
	/// The call paths of both profiles. Keys are matches, and parents precede their children.
	SONDE_VECTOR(struct sonde_call_node) nodes;
	/// For each node, with its callees.
	SONDE_VECTOR(struct sonde_node_masses) node_masses;
};

/// Makes one profile's default metric that of the other, if it has that too.
void sonde_diff_align_metrics(struct sonde_profile *before, struct sonde_profile *after);

/// Compares the default metrics. The profiles must outlive the result, and `titles` name them in
/// errors. The caller deinitialises `*ret` in either case.
SONDE_MUST_USE struct sonde_error *
sonde_diff_init(const struct sonde_profile *const profiles[SONDE_SIDES],
		const char *const titles[SONDE_SIDES], bool is_absolute, struct sonde_diff *ret);
void sonde_diff_deinit(struct sonde_diff *diff);

/// Its p-value is not yet corrected.
struct sonde_change sonde_change_of(const struct sonde_diff *diff,
				    const struct sonde_mass masses[SONDE_SIDES]);

/// Without a test, any difference counts.
static inline bool sonde_change_is_real(const struct sonde_change *change)
{
	return change->percent != 0 && !(change->p_value > SONDE_FALSE_ALARM_RATE);
}

/// Sorts by self or by total: real changes first, and then the greatest.
void sonde_diff_sort(struct sonde_diff *diff, bool by_total);

struct sonde_growth {
	/// NULL for the whole.
	const struct sonde_match *function;
	bool is_self;
	double percent;
};

struct sonde_growths {
	struct sonde_growth *items;
	size_t count, capacity;
};

/// The real changes above `percent`, in this order: in the whole, in a function's self, or in
/// the total of one that both profiles have. Each function is listed once.
struct sonde_growths sonde_growths_above(const struct sonde_diff *diff, double percent);
void sonde_growths_deinit(struct sonde_growths *growths);
