// analysis/quality.h: how much a profile holds, and what is wrong with it or missing from it.
#pragma once
#include "analysis/breakdown.h"
#include "profile/samples.h"

/// Counts that outlive the samples, for a profile that is still growing and not yet named.
/// All zeros is an empty tally.
struct sonde_tally {
	int64_t samples, cpu_ns;
	/// Samples by thread, by stack, and cut ones by their cause's string.
	SONDE_VECTOR(int64_t) by_thread, by_stack, cut_by_cause;
	/// Those with a cause whose stacks also say that they are cut.
	int64_t explained_cuts;
	/// Whether each stack's root is SONDE_TRUNCATED_NAME.
	SONDE_VECTOR(bool) is_cut;
};

/// Adds the rows that the profile holds now and that have its default metric.
void sonde_tally_add(struct sonde_tally *tally, const struct sonde_profile *profile);
/// As sonde_weights_of(), but without another pass over the samples if they are what is weighed.
/// The tally must be of the whole profile, and is of no use afterwards.
struct sonde_weights sonde_tally_take_weights(struct sonde_tally *tally,
					      const struct sonde_profile *profile);
void sonde_tally_deinit(struct sonde_tally *tally);

enum sonde_flaw_kind {
	/// Nanoseconds of CPU time.
	SONDE_FLAW_UNSEEN,
	// These three count samples.
	SONDE_FLAW_LOST,
	SONDE_FLAW_TRUNCATED,
	SONDE_FLAW_UNNAMED,
	SONDE_FLAW_LOST_RECORDS,
	SONDE_FLAW_KIND_COUNT,
};

/// The part of a flaw that has one cause. Its texts last as long as the profile.
struct sonde_flaw_cause {
	/// A key of profile/causes.h, a phrase, or "" if the source does not say.
	const char *cause;
	/// For unnamed samples, their module's base name; else "".
	const char *module;
	/// `remedy` is NULL if there is none.
	const char *meaning, *remedy;
	int64_t amount;
};

struct sonde_flaw {
	int64_t amount;
	/// The largest first.
	SONDE_VECTOR(struct sonde_flaw_cause) causes;
};

struct sonde_named_total {
	const char *name;
	struct sonde_total total;
};

struct sonde_quality {
	/// `samples` includes the idle ones.
	int64_t samples, idle_samples;
	/// Those that have samples, without the unknown one.
	int64_t threads, processes;
	/// 0 if unknown. `cpu_ns` is the CPU time that the samples stand for.
	int64_t duration_ns, cpu_ns, interval_ns;
	/// A filter left samples out, so losses are those of more than the samples counted here.
	bool is_filtered;
	struct sonde_flaw flaws[SONDE_FLAW_KIND_COUNT];
	/// The metric that the recording was made for, if that is not its default one; else NULL.
	const char *featured_metric;
	/// The metrics that count events and have a total.
	SONDE_VECTOR(struct sonde_named_total) totals;
};

/// As `featured_metric` above.
const char *sonde_featured_metric(const struct sonde_profile *profile);
/// Judges the tally by the profile's names and losses as they are now.
struct sonde_quality sonde_quality_of(const struct sonde_tally *tally,
				      const struct sonde_profile *profile);
void sonde_quality_deinit(struct sonde_quality *quality);
/// Whether there is enough of it to speak of.
bool sonde_quality_has_flaw(const struct sonde_quality *quality, enum sonde_flaw_kind kind);
/// What the flaw's amount is a part of.
int64_t sonde_quality_whole(const struct sonde_quality *quality, enum sonde_flaw_kind kind);

/// How many samples a row stands for. `samples_metric` is the position of SONDE_METRIC_SAMPLES.
static inline int64_t sonde_samples_in_row(const struct sonde_sample *sample, int samples_metric)
{
	return sonde_sample_has(sample, samples_metric) ? sample->values[samples_metric] : 1;
}
