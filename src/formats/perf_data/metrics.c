#include "formats/perf_data/metrics.h"
#include "base/text.h"
#include "profile/builder.h"
#include <inttypes.h>

/// Whether the event is `kind`, with any modifiers and on any unit: "cpu_core/cycles/u".
static bool is_kind(const char *name, const char *kind)
{
	const char *found = strstr(name, kind);
	return found && (found == name || found[-1] == '/') && strchr(":/,", found[strlen(kind)]);
}

static bool is_clock(const char *name)
{
	return is_kind(name, "cpu-clock") || is_kind(name, "task-clock");
}

bool sonde_perf_is_cpu_event(const char *name)
{
	return is_clock(name) || is_kind(name, "cycles") || is_kind(name, "cpu-cycles");
}

static void count_records_of(struct sonde_perf_metrics *metrics, int event, const char *name)
{
	struct sonde_profile *profile = metrics->leaves.profile;
	if (metrics->counted_name) {
		SONDE_AUTO_FREE char *renamed = sonde_format("%s samples", metrics->counted_name);
		profile->metrics.items[metrics->count_metric].name =
			sonde_profile_string(profile, renamed);
	}
	metrics->count_metric =
		sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
	profile->default_metric = (uint32_t)metrics->count_metric;
	metrics->counted_event = event;
	metrics->counted_name = sonde_strings_keep(&profile->strings, name, strlen(name));
	metrics->counts_cpu = sonde_perf_is_cpu_event(name);
	metrics->counts_clock = is_clock(name);
}

int sonde_perf_metrics_add_event(struct sonde_perf_metrics *metrics, const char *name)
{
	struct sonde_profile *profile = metrics->leaves.profile;
	bool is_counted =
		!metrics->counted_name || (!metrics->counts_cpu && sonde_perf_is_cpu_event(name));
	// Two places are kept for a CPU event that comes late.
	size_t wanted = is_counted ? 2 : metrics->counts_cpu ? 1 : 3;
	if (profile->metrics.count + wanted > SONDE_MAX_METRICS)
		return -1;
	metrics->event_count++;
	bool is_taken = sonde_profile_find_metric(profile, name) >= 0 ||
			strcmp(name, SONDE_METRIC_SAMPLES) == 0;
	SONDE_AUTO_FREE char *unique =
		is_taken ? sonde_format("%s #%" PRIu32, name, metrics->event_count)
			 : sonde_strdup(name);
	int event = sonde_profile_metric(
		profile, unique, is_clock(name) ? SONDE_UNIT_NANOSECONDS : SONDE_UNIT_COUNT);
	if (is_counted)
		count_records_of(metrics, event, name);
	return event;
}

static uint32_t idle_stack(struct sonde_leaf_categories *leaves, uint32_t stack)
{
	struct sonde_profile *profile = leaves->profile;
	if (stack == 0)
		return sonde_profile_stack(
			profile, 0,
			sonde_profile_pseudo_location(profile, "(idle)", SONDE_CATEGORY_IDLE));
	return sonde_leaf_categories_apply(leaves, stack,
					   sonde_profile_string(profile, SONDE_CATEGORY_IDLE));
}

void sonde_perf_metrics_add_sample(struct sonde_perf_metrics *metrics, int event, uint64_t period,
				   struct sonde_sample *sample)
{
	struct sonde_profile *profile = metrics->leaves.profile;
	if (event < 0) {
		metrics->dropped_samples++;
		return;
	}
	if (profile->threads.items[sample->thread].tid == 0)
		sample->stack = idle_stack(&metrics->leaves, sample->stack);
	int64_t value = (int64_t)SONDE_MIN(period, INT64_MAX);
	bool is_counted = event == metrics->counted_event;
	sample->metrics = 0;
	// Without a period an event counts once, which says nothing about time.
	if (value > 0 || !is_counted || !metrics->counts_clock)
		sonde_sample_set(sample, event, value ?: 1);
	if (is_counted)
		sonde_sample_set(sample, metrics->count_metric, 1);
	if (is_counted && metrics->counts_clock)
		profile->interval_ns = value;
	sonde_profile_add_sample(profile, sample);
}

void sonde_perf_metrics_finish(struct sonde_perf_metrics *metrics, struct sonde_notices notices)
{
	sonde_leaf_categories_finish(&metrics->leaves);
	if (metrics->counted_name)
		sonde_profile_set_fact(metrics->leaves.profile, "event", metrics->counted_name);
	if (metrics->event_count > 1)
		sonde_notify(notices,
			     "it has %" PRIu32
			     " events, and samples are those of %s; for another, add --metric",
			     metrics->event_count, metrics->counted_name);
	if (metrics->dropped_samples > 0)
		sonde_notify(notices,
			     "a profile holds %d metrics at most, so %" PRIu64
			     " samples of further events were skipped",
			     SONDE_MAX_METRICS, metrics->dropped_samples);
}

void sonde_perf_metrics_deinit(struct sonde_perf_metrics *metrics)
{
	sonde_leaf_categories_deinit(&metrics->leaves);
}

int64_t *sonde_perf_lost_samples(struct sonde_profile *profile)
{
	return sonde_profile_loss(profile, SONDE_LOSS_SAMPLES, "perf's buffer was full");
}
