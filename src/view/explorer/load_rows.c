#include "base/clock.h"
#include "view/explorer/dataset.h"
#include <pthread.h>

enum { GAPS_TO_ESTIMATE_BY = 1001 };

static void set_value(struct sonde_metric_column *column, size_t row, size_t row_count,
		      int64_t value)
{
	if (row == 0)
		column->constant = value;
	if (SONDE_UNLIKELY(!column->values && value != column->constant)) {
		column->values = sonde_alloc(row_count, sizeof *column->values);
		for (size_t earlier = 0; earlier < row; earlier++)
			column->values[earlier] = column->constant;
	}
	if (column->values)
		column->values[row] = value;
	column->greatest = SONDE_MAX(column->greatest, value);
}

static void unpack(struct sonde_dataset *dataset)
{
	const struct sonde_profile *profile = dataset->profile;
	SONDE_SCOPED(sonde_index) index = { 0 };
	sonde_vector_extend(&dataset->details, 1);
	uint32_t detail_id = 0;
	size_t row = 0;
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples)); row++) {
		struct sonde_row_detail detail = { sample->thread,	 sample->labels,
						   sample->unwind_error, sample->metrics,
						   sample->cpu,		 sample->cpu_mode };
		if (row == 0 ||
		    memcmp(&detail, &dataset->details.items[detail_id], sizeof detail) != 0)
			detail_id = sonde_index_intern_row(&index, &dataset->details, &detail);
		int64_t time = sonde_dataset_time(dataset, sample->time_ns);
		dataset->times[row] = sample->time_ns == SONDE_NO_TIME
					      ? SONDE_UNTIMED
					      : time - time % SONDE_MICROSECOND;
		dataset->stacks[row] = sample->stack;
		dataset->detail_ids[row] = detail_id;
		for (size_t metric = 0; metric < profile->metrics.count; metric++)
			set_value(&dataset->metrics[metric], row, dataset->row_count,
				  sonde_sample_value(sample, (int)metric));
	}
}

static void *judge_quality(void *context)
{
	struct sonde_dataset *dataset = context;
	SONDE_SCOPED(sonde_tally) tally = { 0 };
	sonde_tally_add(&tally, dataset->profile);
	dataset->quality = sonde_quality_of(&tally, dataset->profile);
	return NULL;
}

static int compare_gaps(const void *a, const void *b)
{
	return SONDE_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/// The median of gaps between neighbours, taken from all over.
static int64_t estimate_interval(const struct sonde_dataset *dataset)
{
	SONDE_AUTO_VECTOR(int64_t) gaps = { 0 };
	size_t step = dataset->row_count / GAPS_TO_ESTIMATE_BY + 1;
	for (size_t row = 1; row < dataset->row_count; row += step)
		if (dataset->times[row - 1] >= 0 && dataset->times[row] > dataset->times[row - 1])
			sonde_vector_push(&gaps, dataset->times[row] - dataset->times[row - 1]);
	sonde_vector_sort(&gaps, compare_gaps);
	return gaps.count > 0 ? gaps.items[gaps.count / 2] : 0;
}

static void measure_time(struct sonde_dataset *dataset)
{
	const struct sonde_profile *profile = dataset->profile;
	dataset->interval =
		profile->interval_ns > 0 ? profile->interval_ns : estimate_interval(dataset);
	int64_t last_time = SONDE_UNTIMED;
	for (size_t id = 0; id < profile->threads.count; id++) {
		struct sonde_span rows = dataset->threads[id].rows;
		if (rows.end > rows.begin)
			last_time = SONDE_MAX(last_time, dataset->times[rows.end - 1]);
	}
	// The last sample lies inside the span, and has a width.
	int64_t last_end = sonde_saturating_add(last_time, dataset->interval ?: SONDE_MICROSECOND);
	if (last_time != SONDE_UNTIMED ||
	    (dataset->row_count == 0 && sonde_profile_marker_count(profile) > 0))
		dataset->duration =
			SONDE_MAX(last_end, sonde_dataset_time(dataset, profile->end_ns));
	for (size_t id = 0; id < profile->metrics.count; id++) {
		const char *unit = sonde_profile_text(profile, profile->metrics.items[id].unit);
		if (strcmp(unit, SONDE_UNIT_NANOSECONDS) == 0)
			dataset->metrics[id].unit_ns = 1;
		else if ((int)id == dataset->samples_metric)
			dataset->metrics[id].unit_ns = dataset->interval;
	}
}

void sonde_dataset_load_rows(struct sonde_dataset *dataset)
{
	const struct sonde_profile *profile = dataset->profile;
	dataset->samples_metric = sonde_profile_find_metric(profile, SONDE_METRIC_SAMPLES);
	dataset->times = sonde_alloc(dataset->row_count, sizeof *dataset->times);
	dataset->stacks = sonde_alloc(dataset->row_count, sizeof *dataset->stacks);
	dataset->detail_ids = sonde_alloc(dataset->row_count, sizeof *dataset->detail_ids);
	for (size_t id = 0, row = 0; id < profile->threads.count; id++) {
		dataset->threads[id].rows.begin = row;
		dataset->threads[id].rows.end = row += profile->tracks.items[id].sample_count;
	}
	pthread_t judge;
	bool has_judge = pthread_create(&judge, NULL, judge_quality, dataset) == 0;
	unpack(dataset);
	if (has_judge)
		pthread_join(judge, NULL);
	else
		judge_quality(dataset);
	measure_time(dataset);
}
