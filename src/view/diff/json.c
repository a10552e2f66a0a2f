#include "io/json_writer.h"
#include "view/diff/comparison.h"

static void put_side(struct sonde_json *json, const char *key,
		     const struct sonde_comparison *comparison, int side)
{
	const struct sonde_diff *diff = &comparison->diff;
	sonde_json_begin_object(sonde_json_key(json, key));
	sonde_json_put_text(json, "path", comparison->options.titles[side]);
	sonde_json_put_text(json, "format", diff->sides[side].profile->format);
	sonde_json_put_text(json, "metric", diff->sides[side].metric);
	sonde_json_put_text(json, "unit", diff->sides[side].unit);
	sonde_json_int(sonde_json_key(json, "total"), diff->baseline.wholes[side].weight);
	if (diff->sides[side].why_no_counts)
		sonde_json_null(sonde_json_key(json, "samples"));
	else
		sonde_json_int(sonde_json_key(json, "samples"), diff->baseline.samples[side]);
	sonde_json_end_object(json);
}

static void put_change(struct sonde_json *json, const char *key, const struct sonde_diff *diff,
		       const struct sonde_change *change)
{
	sonde_json_begin_object(sonde_json_key(json, key));
	sonde_json_int(sonde_json_key(json, "before"), change->masses[SONDE_BEFORE].weight);
	sonde_json_int(sonde_json_key(json, "after"), change->masses[SONDE_AFTER].weight);
	sonde_json_real(sonde_json_key(json, "change_percent"), change->percent);
	sonde_json_real(sonde_json_key(json, "p_value"), change->p_value);
	if (diff->is_tested)
		sonde_json_bool(sonde_json_key(json, "significant"), sonde_change_is_real(change));
	else
		sonde_json_null(sonde_json_key(json, "significant"));
	sonde_json_end_object(json);
}

static void put_function(struct sonde_json *json, const struct sonde_match *function)
{
	sonde_json_put_text(json, "name", function ? function->name : "");
	sonde_json_put_text(json, "module", function ? function->module : "");
	sonde_json_put_text(json, "file", function ? function->file : "");
}

static void put_test(struct sonde_json *json, const struct sonde_diff *diff)
{
	if (!diff->is_tested) {
		sonde_json_null(json);
		return;
	}
	sonde_json_begin_object(json);
	sonde_json_put_text(json, "name", "g-test");
	sonde_json_put_text(json, "correction", "holm");
	sonde_json_real(sonde_json_key(json, "alpha"), SONDE_FALSE_ALARM_RATE);
	sonde_json_real(sonde_json_key(json, "noise_percent"), diff->noise_percent);
	sonde_json_end_object(json);
}

static void put_gate(struct sonde_json *json, const struct sonde_comparison *comparison)
{
	if (comparison->options.gate_percent < 0) {
		sonde_json_null(json);
		return;
	}
	sonde_json_begin_object(json);
	sonde_json_real(sonde_json_key(json, "limit_percent"), comparison->options.gate_percent);
	sonde_json_bool(sonde_json_key(json, "passed"), comparison->growths.count == 0);
	sonde_json_begin_array(sonde_json_key(json, "failures"));
	sonde_vector_each(growth, &comparison->growths) {
		sonde_json_begin_object(json);
		sonde_json_put_text(json, "kind",
				    !growth->function ? "whole"
				    : growth->is_self ? "self"
						      : "total");
		put_function(json, growth->function);
		sonde_json_real(sonde_json_key(json, "change_percent"), growth->percent);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_end_object(json);
}

void sonde_write_comparison_json(struct sonde_output *output,
				 const struct sonde_comparison *comparison)
{
	const struct sonde_diff *diff = &comparison->diff;
	struct sonde_json json = { output };
	sonde_json_begin_object(&json);
	sonde_json_put_text(&json, "mode", diff->baseline.is_absolute ? "absolute" : "shares");
	put_side(&json, "before", comparison, SONDE_BEFORE);
	put_side(&json, "after", comparison, SONDE_AFTER);
	put_test(sonde_json_key(&json, "test"), diff);
	sonde_json_begin_array(sonde_json_key(&json, "warnings"));
	sonde_vector_each(caveat, &comparison->caveats)
		sonde_json_string(&json, *caveat);
	sonde_json_end_array(&json);
	put_gate(sonde_json_key(&json, "gate"), comparison);
	put_change(&json, "whole", diff, &diff->whole);
	sonde_json_begin_array(sonde_json_key(&json, "functions"));
	for (size_t i = 0; i < comparison->shown_count; i++) {
		const struct sonde_function_change *row = &diff->functions.items[i];
		sonde_json_begin_object(&json);
		put_function(&json, row->function);
		put_change(&json, "self", diff, &row->self);
		put_change(&json, "total", diff, &row->total);
		sonde_json_end_object(&json);
	}
	sonde_json_end_array(&json);
	sonde_json_end_object(&json);
	sonde_output_byte(output, '\n');
}
