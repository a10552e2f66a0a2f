// Which changes matter most, and which fail a gate.
#include "analysis/diff/diff.h"
#include <math.h>

static int compare_changes(const struct sonde_change *left, const struct sonde_change *right)
{
	return SONDE_COMPARE(sonde_change_is_real(right), sonde_change_is_real(left))
		       ?: SONDE_COMPARE(fabs(right->percent), fabs(left->percent))
				  ?: SONDE_COMPARE(right->percent, left->percent);
}

static int compare_names(const struct sonde_match *left, const struct sonde_match *right)
{
	return strcmp(left->name, right->name) ?: SONDE_COMPARE(left, right);
}

static int compare_by_self(const void *a, const void *b)
{
	const struct sonde_function_change *left = a, *right = b;
	int order = compare_changes(&left->self, &right->self)
			    ?: compare_changes(&left->total, &right->total);
	return order ?: compare_names(left->function, right->function);
}

static int compare_by_total(const void *a, const void *b)
{
	const struct sonde_function_change *left = a, *right = b;
	return compare_changes(&left->total, &right->total) ?: compare_by_self(a, b);
}

void sonde_diff_sort(struct sonde_diff *diff, bool by_total)
{
	sonde_vector_sort(&diff->functions, by_total ? compare_by_total : compare_by_self);
}

static bool grew_above(const struct sonde_change *change, double percent)
{
	return sonde_change_is_real(change) && change->percent > percent;
}

/// A function that grew itself tells more than its callers, which grew with it.
static int compare_growths(const void *a, const void *b)
{
	const struct sonde_growth *left = a, *right = b;
	int order = SONDE_COMPARE(left->function != NULL, right->function != NULL)
			    ?: SONDE_COMPARE(right->is_self, left->is_self);
	order = order ?: SONDE_COMPARE(right->percent, left->percent);
	return order ?: SONDE_COMPARE(left->function, right->function);
}

struct sonde_growths sonde_growths_above(const struct sonde_diff *diff, double percent)
{
	struct sonde_growths growths = { 0 };
	if (grew_above(&diff->whole, percent))
		sonde_vector_push(&growths,
				  (struct sonde_growth){ NULL, false, diff->whole.percent });
	sonde_vector_each(row, &diff->functions) {
		// A new function that only wraps old work has cost nothing.
		bool is_new = row->total.masses[SONDE_BEFORE].weight == 0;
		bool is_self = grew_above(&row->self, percent);
		if (!row->function->is_no_work &&
		    (is_self || (!is_new && grew_above(&row->total, percent))))
			sonde_vector_push(&growths,
					  (struct sonde_growth){
						  row->function, is_self,
						  (is_self ? row->self : row->total).percent });
	}
	sonde_vector_sort(&growths, compare_growths);
	return growths;
}

void sonde_growths_deinit(struct sonde_growths *growths)
{
	sonde_vector_deinit(growths);
}
