// view/diff/comparison.h: the difference of two profiles as text, as JSON and as a flame graph.
#pragma once
#include "analysis/diff/diff.h"
#include "io/output.h"
#include "view/figures.h"
#include "view/page.h"

struct sonde_comparison_options {
	const char *titles[SONDE_SIDES];
	bool is_absolute, sorts_by_total;
	/// Sorts by total after all, if only totals have really changed.
	bool may_choose_order;
	/// At most this many functions, and of them this many within noise; SIZE_MAX for all.
	size_t limit, noise_limit;
	/// Negative without a gate.
	double gate_percent;
};

struct sonde_comparison {
	struct sonde_comparison_options options;
	struct sonde_diff diff;
	/// The first so many of the functions are within the limits.
	size_t shown_count;
	/// What fails the gate.
	struct sonde_growths growths;
	/// Sentences about what could mislead.
	SONDE_VECTOR(char *) caveats;
};

/// The profiles and titles must outlive the result. The caller deinitialises `*ret` in either case.
SONDE_MUST_USE struct sonde_error *
sonde_comparison_init(const struct sonde_profile *const profiles[SONDE_SIDES],
		      const struct sonde_comparison_options *options, struct sonde_comparison *ret);
void sonde_comparison_deinit(struct sonde_comparison *comparison);

void sonde_add_comparison(struct sonde_page *page, const struct sonde_comparison *comparison);
/// Whether the gate passed, and what failed it.
void sonde_add_gate_verdict(struct sonde_page *page, const struct sonde_comparison *comparison);
/// docs/diff.md lists the fields.
void sonde_write_comparison_json(struct sonde_output *output,
				 const struct sonde_comparison *comparison);
void sonde_write_comparison_svg(struct sonde_output *output,
				const struct sonde_comparison *comparison);

/// The change by which functions are sorted.
static inline const struct sonde_change *
sonde_leading_change(const struct sonde_comparison *comparison,
		     const struct sonde_function_change *row)
{
	return comparison->options.sorts_by_total ? &row->total : &row->self;
}

/// One side of a change: a share, or an amount if absolute.
struct sonde_figure sonde_side_figure(const struct sonde_diff *diff,
				      const struct sonde_change *change, int side);
/// Such as "+12.5%".
struct sonde_figure sonde_change_figure(double percent);
/// Such as "1,200 samples" or "cpu: 1.50 s in 1,500 samples". The caller frees it.
char *sonde_side_extent(const struct sonde_diff *diff, int side);
