#include "analysis/operations.h"
#include "profile/samples.h"

static void add_metrics(const struct sonde_profile *profile, struct sonde_expenses *costs)
{
	double totals[SONDE_MAX_METRICS] = { 0 };
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));)
		for (uint32_t left = sample->metrics; left; left &= left - 1)
			totals[__builtin_ctz(left)] += (double)sample->values[__builtin_ctz(left)];
	sonde_vector_each(metric, &profile->metrics)
		sonde_vector_push(costs,
				  (struct sonde_expense){ sonde_profile_text(profile, metric->name),
							  sonde_profile_text(profile, metric->unit),
							  totals[costs->count] });
}

static double change_during(const struct sonde_counter *counter,
			    const struct sonde_periods *periods)
{
	double change = 0;
	for (size_t i = 1; i < counter->points.count; i++)
		if (sonde_periods_find(periods, counter->points.items[i].time_ns))
			change +=
				counter->points.items[i].value - counter->points.items[i - 1].value;
	return change;
}

static void add_counters(const struct sonde_profile *profile,
			 const struct sonde_chosen_spans *spans, struct sonde_expenses *costs)
{
	SONDE_SCOPED(sonde_map) ids = { 0 };
	sonde_vector_each(counter, &profile->counters) {
		if (counter->points.count < 2)
			continue;
		uint32_t id = sonde_map_intern(&ids, sonde_map_pair(counter->name, counter->unit),
					       (uint32_t)costs->count + 1);
		if (id > costs->count)
			sonde_vector_push(costs,
					  (struct sonde_expense){
						  sonde_profile_text(profile, counter->name),
						  sonde_profile_text(profile, counter->unit) });
		costs->items[id - 1].total +=
			change_during(counter, &spans->of_process[counter->process]);
	}
}

struct sonde_operations sonde_operations_of(const struct sonde_profile *profile,
					    const struct sonde_span_choice *choice)
{
	if (choice->patterns.count == 0)
		return (struct sonde_operations){ 0 };
	SONDE_SCOPED(sonde_chosen_spans) spans = { 0 };
	// Another filter may have taken out the threads that made them.
	SONDE_AUTO(sonde_error)
	error = sonde_choose_spans(profile, choice, &(struct sonde_selection){ 0 }, &spans);
	struct sonde_operations operations = { spans.operations, spans.count, spans.total_ns,
					       spans.has_iterations, spans.covers_all_threads };
	if (!error && operations.count > 0) {
		add_metrics(profile, &operations.metrics);
		add_counters(profile, &spans, &operations.counters);
	}
	return operations;
}

void sonde_operations_deinit(struct sonde_operations *operations)
{
	sonde_vector_deinit(&operations->metrics);
	sonde_vector_deinit(&operations->counters);
}
