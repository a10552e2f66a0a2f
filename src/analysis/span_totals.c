#include "analysis/span_totals.h"
#include "profile/markers.h"
#include "profile/states.h"

static void add_marker(const struct sonde_profile *profile, const struct sonde_marker *marker,
		       struct sonde_map *ids, struct sonde_span_totals *totals)
{
	bool is_span = sonde_marker_is_span(marker);
	struct sonde_span_rows *rows = is_span ? &totals->spans : &totals->marks;
	uint32_t id = sonde_map_intern(ids, sonde_map_pair(marker->name, is_span),
				       (uint32_t)rows->count + 1);
	if (id > rows->count)
		sonde_vector_push(rows,
				  (struct sonde_span_total){ marker->name, .least_ns = INT64_MAX,
							     .operations = -1 });
	struct sonde_span_total *total = &rows->items[id - 1];
	int64_t duration_ns = is_span ? sonde_marker_duration(marker) : 0;
	int64_t operations = sonde_marker_operations(profile, marker);
	total->count++;
	total->total_ns = sonde_saturating_add(total->total_ns, duration_ns);
	total->least_ns = SONDE_MIN(total->least_ns, duration_ns);
	total->greatest_ns = SONDE_MAX(total->greatest_ns, duration_ns);
	if (operations >= 0)
		total->operations =
			sonde_saturating_add(SONDE_MAX(total->operations, 0), operations);
}

static struct sonde_counter_total total_of(const struct sonde_counter *counter)
{
	double last = sonde_vector_last(&counter->points).value;
	struct sonde_counter_total total = { counter, last, last, last };
	sonde_vector_each(point, &counter->points) {
		total.least = SONDE_MIN(total.least, point->value);
		total.greatest = SONDE_MAX(total.greatest, point->value);
	}
	return total;
}

static int compare_totals(const void *a, const void *b)
{
	const struct sonde_span_total *left = a, *right = b;
	return SONDE_COMPARE(right->total_ns, left->total_ns)
		       ?: SONDE_COMPARE(right->count, left->count)
		       ?: SONDE_COMPARE(left->name, right->name);
}

struct sonde_span_totals sonde_span_totals_of(const struct sonde_profile *profile)
{
	struct sonde_span_totals totals = { 0 };
	SONDE_SCOPED(sonde_map) ids = { 0 };
	for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
		SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(profile, thread);
		for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));)
			// Waits have a table of their own.
			if (strcmp(sonde_profile_text(profile, marker->category),
				   SONDE_CATEGORY_WAIT) != 0)
				add_marker(profile, marker, &ids, &totals);
	}
	sonde_vector_sort(&totals.spans, compare_totals);
	sonde_vector_sort(&totals.marks, compare_totals);
	sonde_vector_each(counter, &profile->counters)
		if (counter->points.count > 0)
			sonde_vector_push(&totals.counters, total_of(counter));
	return totals;
}

void sonde_span_totals_deinit(struct sonde_span_totals *totals)
{
	sonde_vector_deinit(&totals->spans);
	sonde_vector_deinit(&totals->marks);
	sonde_vector_deinit(&totals->counters);
}
