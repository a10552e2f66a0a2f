#include "view/explorer/answer.h"
#include "view/figures.h"

static void put_lists(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	const struct sonde_profile *profile = dataset->profile;
	sonde_json_begin_array(sonde_json_key(json, "facts"));
	sonde_vector_each(fact, &profile->facts) {
		sonde_json_begin_object(json);
		sonde_json_put_text(json, "key", sonde_profile_text(profile, fact->key));
		sonde_json_put_text(json, "value", sonde_profile_text(profile, fact->value));
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "metrics"));
	sonde_vector_each(metric, &profile->metrics) {
		sonde_json_begin_object(json);
		sonde_json_put_text(json, "name", sonde_profile_text(profile, metric->name));
		sonde_json_put_text(json, "unit", sonde_profile_text(profile, metric->unit));
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "counters"));
	sonde_vector_each(counter, &profile->counters) {
		sonde_json_begin_object(json);
		sonde_json_put_text(json, "name", sonde_profile_text(profile, counter->name));
		sonde_json_put_text(json, "unit", sonde_profile_text(profile, counter->unit));
		sonde_json_put_int(json, "process", counter->process);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "categories"));
	sonde_vector_each(category, &dataset->categories)
		sonde_json_string(json, *category);
	sonde_json_end_array(json);
}

static void put_totals(struct sonde_json *json, const struct sonde_dataset *dataset,
		       struct sonde_span rows)
{
	sonde_json_begin_array(sonde_json_key(json, "totals"));
	for (size_t metric = 0; metric < dataset->profile->metrics.count; metric++) {
		const struct sonde_metric_column column = dataset->metrics[metric];
		int64_t total = 0;
		if (column.values ||
		    __builtin_mul_overflow(column.constant, rows.end - rows.begin, &total)) {
			total = 0;
			for (size_t row = rows.begin; row < rows.end; row++)
				sonde_accumulate(&total, sonde_column_value(&column, row));
		}
		sonde_json_int(json, total);
	}
	sonde_json_end_array(json);
}

static void put_thread(struct sonde_json *json, const struct sonde_dataset *dataset, uint32_t id)
{
	const struct sonde_thread *thread = &dataset->profile->threads.items[id];
	const struct sonde_dataset_thread *loaded = &dataset->threads[id];
	SONDE_AUTO_FREE char *title = sonde_profile_thread_title(dataset->profile, id);
	sonde_json_begin_object(json);
	sonde_json_put_int(json, "id", id);
	sonde_json_put_int(json, "process", thread->process);
	sonde_json_put_text(json, "title", title);
	sonde_json_put_int(json, "start", sonde_dataset_time(dataset, thread->start_ns));
	sonde_json_put_int(json, "end",
			   thread->end_ns == SONDE_NO_TIME
				   ? dataset->duration
				   : sonde_dataset_time(dataset, thread->end_ns));
	put_totals(json, dataset, loaded->rows);
	sonde_json_put_int(json, "markers", (int64_t)(loaded->markers.end - loaded->markers.begin));
	sonde_json_put_int(json, "lanes", loaded->lane_count);
	sonde_json_end_object(json);
}

static void put_tasks(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	const struct sonde_profile *profile = dataset->profile;
	SONDE_AUTO_FREE bool *is_used = sonde_alloc(profile->processes.count, sizeof *is_used);
	sonde_vector_each(counter, &profile->counters)
		is_used[counter->process] = true;
	sonde_json_begin_array(sonde_json_key(json, "threads"));
	for (uint32_t id = 0; id < profile->threads.count; id++) {
		if (profile->tracks.items[id].sample_count +
		    profile->tracks.items[id].marker_count) {
			is_used[profile->threads.items[id].process] = true;
			put_thread(json, dataset, id);
		}
	}
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "processes"));
	for (uint32_t id = 0; id < profile->processes.count; id++) {
		if (!is_used[id])
			continue;
		SONDE_AUTO_FREE char *title = sonde_profile_process_title(profile, id);
		sonde_json_begin_object(json);
		sonde_json_put_int(json, "id", id);
		sonde_json_put_text(json, "title", title);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static void put_flaws(struct sonde_json *json, const struct sonde_quality *quality)
{
	static const char *const kinds[SONDE_FLAW_KIND_COUNT] = {
		[SONDE_FLAW_UNSEEN] = "unseen",
		[SONDE_FLAW_LOST] = "lost",
		[SONDE_FLAW_TRUNCATED] = "truncated",
		[SONDE_FLAW_UNNAMED] = "unnamed",
		[SONDE_FLAW_LOST_RECORDS] = "lost_records",
	};
	sonde_json_begin_array(sonde_json_key(json, "flaws"));
	for (enum sonde_flaw_kind kind = 0; kind < SONDE_FLAW_KIND_COUNT; kind++) {
		const struct sonde_flaw *flaw = &quality->flaws[kind];
		if (!sonde_quality_has_flaw(quality, kind))
			continue;
		double percent = sonde_percent(flaw->amount, sonde_quality_whole(quality, kind));
		sonde_json_begin_object(json);
		sonde_json_put_text(json, "kind", kinds[kind]);
		sonde_json_put_int(json, "amount", flaw->amount);
		sonde_json_real(sonde_json_key(json, "share"),
				kind == SONDE_FLAW_LOST_RECORDS ? 0 : percent / 100);
		sonde_json_begin_array(sonde_json_key(json, "causes"));
		sonde_vector_each(cause, &flaw->causes) {
			sonde_json_begin_object(json);
			sonde_json_put_int(json, "amount", cause->amount);
			sonde_json_put_text(json, "module", cause->module);
			sonde_json_put_text(json, "meaning", cause->meaning);
			sonde_json_put_text(json, "remedy", cause->remedy);
			sonde_json_end_object(json);
		}
		sonde_json_end_array(json);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

void sonde_answer_profile(const struct sonde_answer *answer)
{
	const struct sonde_dataset *dataset = answer->dataset;
	struct sonde_json *json = answer->json;
	sonde_json_put_text(json, "title", dataset->title);
	sonde_json_put_text(json, "format", dataset->profile->format);
	sonde_json_put_int(json, "defaultMetric", dataset->profile->default_metric);
	sonde_json_put_int(json, "samples", dataset->quality.samples);
	sonde_json_put_int(json, "duration", dataset->duration);
	sonde_json_put_int(json, "interval", dataset->interval);
	put_lists(json, dataset);
	put_tasks(json, dataset);
	put_flaws(json, &dataset->quality);
}
