// formats/perf_data/metrics.h: perf's events as metrics, for its files and its text alike.
// Each event is a metric that holds its periods. SONDE_METRIC_SAMPLES counts the records of one
// event alone: the first that measures CPU time, or failing that the first.
#pragma once
#include "base/error.h"
#include "formats/leaf_categories.h"
#include "profile/samples.h"

/// Set `leaves.profile`, and leave the rest zero.
struct sonde_perf_metrics {
	struct sonde_leaf_categories leaves;
	/// The event whose records are counted. NULL until one is added.
	const char *counted_name;
	int counted_event, count_metric;
	bool counts_cpu, counts_clock;
	uint32_t event_count;
	uint64_t dropped_samples;
};

bool sonde_perf_is_cpu_event(const char *name);
/// The new event's metric, or -1 if there is no room for it.
int sonde_perf_metrics_add_event(struct sonde_perf_metrics *metrics, const char *name);
/// Gives the sample its values and adds it. `event` is what sonde_perf_metrics_add_event() gave.
/// A period of 0 is unknown.
void sonde_perf_metrics_add_sample(struct sonde_perf_metrics *metrics, int event, uint64_t period,
				   struct sonde_sample *sample);
/// Call it once every location has its name.
void sonde_perf_metrics_finish(struct sonde_perf_metrics *metrics, struct sonde_notices notices);
void sonde_perf_metrics_deinit(struct sonde_perf_metrics *metrics);
/// The profile's count of samples that perf lost. Valid until the next loss is added.
int64_t *sonde_perf_lost_samples(struct sonde_profile *profile);
