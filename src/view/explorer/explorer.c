#include "view/explorer/answer.h"

/// Each includes those before it.
enum need { NEEDS_NOTHING, NEEDS_STACKS, NEEDS_LEGEND, NEEDS_SUMMARY };

struct sonde_error *sonde_explorer_create(const struct sonde_profile *profile, const char *title,
					  const struct sonde_words *source_folders,
					  struct sonde_explorer **ret)
{
	SONDE_AUTO(sonde_explorer) explorer = SONDE_NEW(struct sonde_explorer);
	explorer->source_policy.folders = *source_folders;
	SONDE_TRY(sonde_source_policy_check(&explorer->source_policy));
	SONDE_TRY(sonde_dataset_init(profile, title, &explorer->dataset));
	explorer->selected.dataset = &explorer->dataset;
	explorer->annotator = sonde_annotator_create(profile);
	*ret = SONDE_MOVE(explorer);
	return NULL;
}

void sonde_explorer_destroy(struct sonde_explorer *explorer)
{
	sonde_annotator_guard(&explorer->annotator);
	sonde_vector_deinit(&explorer->source_policy.allowed_paths);
	sonde_selected_deinit(&explorer->selected);
	sonde_dataset_deinit(&explorer->dataset);
	free(explorer->rows_by_time);
	free(explorer->markers_by_start);
	free(explorer->markers_by_duration);
	free(explorer);
}

static void answer_summary(const struct sonde_answer *answer)
{
	sonde_vector_each(function, &answer->query->describe)
		answer->is_mentioned[*function] = true;
}

static void answer_annotate(const struct sonde_answer *answer)
{
	struct sonde_explorer *explorer = answer->explorer;
	const struct sonde_query *query = answer->query;
	if (query->allow[0])
		sonde_vector_push(&explorer->source_policy.allowed_paths,
				  sonde_arena_copy(&explorer->dataset.texts, query->allow,
						   strlen(query->allow)));
	SONDE_AUTO_FREE int64_t *weights = sonde_weigh_stacks(answer->selected, &query->scope);
	SONDE_SCOPED(sonde_annotation)
	annotation = sonde_annotate(explorer->annotator, weights,
				    answer->dataset->functions.items[query->function].key,
				    &explorer->source_policy);
	sonde_json_put_bool(answer->json, "ignoresSelection", false);
	sonde_write_annotation_fields(answer->json, &annotation);
}

static const struct kind {
	const char *name;
	void (*write)(const struct sonde_answer *answer);
	enum need need;
} kinds[] = {
	{ "profile", sonde_answer_profile, NEEDS_NOTHING },
	{ "summary", answer_summary, NEEDS_SUMMARY },
	{ "timeline", sonde_answer_timeline, NEEDS_STACKS },
	{ "counters", sonde_answer_counters, NEEDS_NOTHING },
	{ "tree", sonde_answer_tree, NEEDS_SUMMARY },
	{ "chart", sonde_answer_chart, NEEDS_LEGEND },
	{ "functions", sonde_answer_functions, NEEDS_SUMMARY },
	{ "neighbours", sonde_answer_neighbours, NEEDS_SUMMARY },
	{ "markers", sonde_answer_markers, NEEDS_NOTHING },
	{ "samples", sonde_answer_samples, NEEDS_SUMMARY },
	{ "annotate", answer_annotate, NEEDS_STACKS },
};

static void put_summary(const struct sonde_answer *answer)
{
	const struct sonde_selected *selected = answer->selected;
	sonde_json_put_int(answer->json, "total", selected->totals[0]);
	sonde_json_put_int(answer->json, "matched", selected->matches ? selected->matches[0] : 0);
	sonde_vector_each(function, &answer->query->reshaping.focus)
		answer->is_mentioned[*function] = true;
	sonde_vector_each(function, &answer->query->reshaping.hide)
		answer->is_mentioned[*function] = true;
}

void sonde_put_function(struct sonde_json *json, const struct sonde_dataset_function *function)
{
	sonde_json_put_text(json, "name", function->name);
	sonde_json_put_text(json, "module", function->module);
	sonde_json_put_text(json, "file", function->file);
	sonde_json_put_int(json, "line", function->line);
	sonde_json_put_int(json, "category", function->category);
	sonde_json_put_text(json, "kind",
			    function->flags & SONDE_FUNCTION_PSEUDO    ? "state"
			    : function->flags & SONDE_FUNCTION_UNNAMED ? "unnamed"
								       : "code");
}

static void put_legend(const struct sonde_answer *answer)
{
	struct sonde_json *json = answer->json;
	const bool *is_match = answer->selected->is_match;
	sonde_json_begin_object(sonde_json_key(json, "functions"));
	for (size_t id = 1; id < answer->dataset->functions.count; id++) {
		if (!answer->is_mentioned[id])
			continue;
		SONDE_AUTO_FREE char *key = sonde_format("%zu", id);
		sonde_json_begin_object(sonde_json_key(json, key));
		sonde_put_function(json, &answer->dataset->functions.items[id]);
		sonde_json_put_bool(json, "matches", is_match && is_match[id]);
		sonde_json_end_object(json);
	}
	sonde_json_end_object(json);
}

static void write_answer(struct sonde_explorer *explorer, const struct kind *kind,
			 const struct sonde_query *query, struct sonde_output *output)
{
	if (kind->need == NEEDS_SUMMARY)
		sonde_select_weights(&explorer->selected, query);
	else if (kind->need != NEEDS_NOTHING)
		sonde_select_stacks(&explorer->selected, query);
	SONDE_AUTO_FREE bool *is_mentioned =
		sonde_alloc(explorer->dataset.functions.count, sizeof *is_mentioned);
	struct sonde_json json = { output };
	struct sonde_answer answer = { explorer, &explorer->dataset, &explorer->selected, query,
				       &json,	 is_mentioned };
	sonde_json_begin_object(&json);
	kind->write(&answer);
	if (kind->need == NEEDS_SUMMARY)
		put_summary(&answer);
	if (kind->need >= NEEDS_LEGEND)
		put_legend(&answer);
	sonde_json_end_object(&json);
}

struct sonde_error *sonde_explorer_answer(struct sonde_explorer *explorer,
					  struct sonde_buffer *query, struct sonde_output *answer)
{
	SONDE_SCOPED(sonde_query) parsed = { 0 };
	SONDE_TRY(sonde_query_parse(&explorer->dataset, query, &parsed));
	for (const struct kind *kind = kinds; kind < kinds + SONDE_COUNT(kinds); kind++) {
		if (strcmp(kind->name, parsed.name) == 0) {
			write_answer(explorer, kind, &parsed, answer);
			return NULL;
		}
	}
	return sonde_error_new("no query is named '%s'", parsed.name);
}
