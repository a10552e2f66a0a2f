// A line of JSON, then columns of zigzag varints, laid out so that gzip finds what repeats.
#include "base/clock.h"
#include "view/explorer/answer.h"

enum {
	ANNOTATED_FUNCTIONS = 20,
	/// Once the annotations take this many bytes before compression, no more are added.
	ANNOTATION_BUDGET = 1000000,
};

static void put_functions(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	sonde_json_begin_array(sonde_json_key(json, "functions"));
	sonde_vector_each(function, &dataset->functions) {
		sonde_json_begin_object(json);
		sonde_put_function(json, function);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_put_column(json, "isExternal", &dataset->functions, is_external);
	sonde_put_column(json, "isTruncationMark", &dataset->functions, is_truncation_mark);
}

static void put_details(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	sonde_json_begin_array(sonde_json_key(json, "details"));
	for (uint32_t id = 0; id < dataset->details.count; id++) {
		sonde_json_begin_object(json);
		sonde_json_put_int(json, "metrics", dataset->details.items[id].metrics);
		sonde_json_begin_array(sonde_json_key(json, "cells"));
		for (enum sonde_heading column = 0; id > 0 && column < SONDE_HEADING_MODULE;
		     column++) {
			SONDE_SCOPED(sonde_buffer) cell = { 0 };
			sonde_dataset_add_cell(&cell, dataset, id, column);
			sonde_json_string(json, sonde_buffer_text(&cell));
		}
		sonde_json_end_array(json);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

/// `numbers` has each node's number in the packed tree.
static void put_markers(struct sonde_json *json, const struct sonde_dataset *dataset,
			const uint32_t *numbers)
{
	const struct sonde_profile *profile = dataset->profile;
	sonde_json_begin_array(sonde_json_key(json, "markers"));
	sonde_vector_each(marker, &dataset->markers) {
		sonde_json_begin_object(json);
		sonde_json_put_int(json, "thread", marker->thread);
		sonde_json_put_text(json, "name", sonde_profile_text(profile, marker->name));
		sonde_json_put_text(json, "category",
				    sonde_profile_text(profile, marker->category));
		sonde_json_put_text(json, "fields", marker->fields);
		sonde_json_put_known(json, "colour", marker->color, -1);
		sonde_json_put_bool(json, "isInstant", marker->is_instant);
		sonde_json_put_int(json, "lane", marker->lane);
		sonde_json_put_int(
			json, "node",
			marker->stack ? numbers[dataset->tree.node_of_stack[marker->stack]] : 0);
		sonde_json_put_int(json, "start", marker->start);
		sonde_json_put_int(json, "duration", marker->end - marker->start);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static void put_counters(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	sonde_json_begin_array(sonde_json_key(json, "counters"));
	sonde_vector_each(counter, &dataset->profile->counters) {
		sonde_json_begin_object(json);
		sonde_json_begin_array(sonde_json_key(json, "times"));
		sonde_vector_each(point, &counter->points)
			sonde_json_int(json, sonde_dataset_time(dataset, point->time_ns));
		sonde_json_end_array(json);
		sonde_json_begin_array(sonde_json_key(json, "values"));
		sonde_vector_each(point, &counter->points)
			sonde_json_real(json, point->value);
		sonde_json_end_array(json);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static uint32_t take_heaviest(int64_t *weights, size_t count)
{
	uint32_t heaviest = 0;
	for (uint32_t id = 1; id < count; id++)
		if (sonde_magnitude(weights[id]) > sonde_magnitude(weights[heaviest]))
			heaviest = id;
	weights[heaviest] = 0;
	return heaviest;
}

static void put_annotations(struct sonde_json *json, struct sonde_explorer *explorer,
			    const struct sonde_scope *everything)
{
	const struct sonde_dataset *dataset = &explorer->dataset;
	SONDE_AUTO_FREE int64_t *weights = sonde_weigh_stacks(&explorer->selected, everything);
	SONDE_AUTO_FREE int64_t *selves = sonde_alloc(dataset->functions.count, sizeof *selves);
	for (size_t stack = 1; stack < dataset->profile->stacks.count; stack++) {
		uint32_t id = dataset->tree.nodes.items[dataset->tree.node_of_stack[stack]].key;
		if (!(dataset->functions.items[id].flags & SONDE_FUNCTION_PSEUDO))
			sonde_accumulate(&selves[id], weights[stack]);
	}
	size_t start = json->output->buffer.size;
	sonde_json_begin_object(sonde_json_key(json, "annotations"));
	for (int i = 0; i < ANNOTATED_FUNCTIONS; i++) {
		uint32_t id = take_heaviest(selves, dataset->functions.count);
		if (id == 0 || json->output->buffer.size - start > ANNOTATION_BUDGET)
			break;
		SONDE_SCOPED(sonde_annotation)
		annotation =
			sonde_annotate(explorer->annotator, weights,
				       dataset->functions.items[id].key, &explorer->source_policy);
		SONDE_AUTO_FREE char *key = sonde_format("%u", id);
		sonde_json_begin_object(sonde_json_key(json, key));
		sonde_write_annotation_fields(json, &annotation);
		sonde_json_end_object(json);
	}
	sonde_json_end_object(json);
}

static void put_layout(struct sonde_json *json, const struct sonde_dataset *dataset)
{
	sonde_json_put_int(json, "nodeCount", (int64_t)dataset->tree.nodes.count);
	sonde_json_put_int(json, "samplesMetric", dataset->samples_metric);
	sonde_json_begin_array(sonde_json_key(json, "rowEnds"));
	for (size_t id = 0; id < dataset->profile->threads.count; id++)
		sonde_json_uint(json, dataset->threads[id].rows.end);
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "metrics"));
	for (size_t id = 0; id < dataset->profile->metrics.count; id++) {
		const struct sonde_metric_column *column = &dataset->metrics[id];
		sonde_json_begin_object(json);
		sonde_json_put_bool(json, "varies", column->values != NULL);
		sonde_json_put_int(json, "constant", column->constant);
		sonde_json_put_int(json, "greatest", column->greatest);
		sonde_json_put_int(json, "unitNs", column->unit_ns);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static void add_number(struct sonde_buffer *out, int64_t number)
{
	sonde_buffer_add_varint(out, sonde_zigzag(number));
}

/// Nodes are numbered in the order of a walk, so that a parent is told by a change of depth.
struct tree_packer {
	const struct sonde_call_node *nodes;
	uint32_t *numbers;
	uint32_t count, next_depth;
	struct sonde_buffer climbs, functions;
};

static void tree_packer_deinit(struct tree_packer *packer)
{
	free(packer->numbers);
	sonde_buffer_deinit(&packer->climbs);
	sonde_buffer_deinit(&packer->functions);
}

static void pack_node(void *context, uint32_t node, uint32_t depth)
{
	struct tree_packer *packer = context;
	packer->numbers[node] = ++packer->count;
	add_number(&packer->climbs, packer->next_depth - depth);
	add_number(&packer->functions, packer->nodes[node].key);
	packer->next_depth = depth + 1;
}

static void add_rows(struct sonde_buffer *out, const struct sonde_dataset *dataset,
		     const uint32_t *numbers)
{
	const struct sonde_call_tree *tree = &dataset->tree;
	int64_t interval = dataset->interval / SONDE_MICROSECOND, last = 0;
	for (size_t row = 0; row < dataset->row_count; row++) {
		int64_t time =
			dataset->times[row] < 0 ? -1 : dataset->times[row] / SONDE_MICROSECOND;
		add_number(out, time - last - interval);
		last = time;
	}
	for (size_t row = 0; row < dataset->row_count; row++)
		add_number(out, numbers[tree->node_of_stack[dataset->stacks[row]]]);
	for (size_t row = 0; row < dataset->row_count; row++) {
		uint32_t stack = dataset->stacks[row];
		uint32_t function = tree->nodes.items[tree->node_of_stack[stack]].key;
		add_number(out, dataset->category_of_stack[stack] -
					dataset->functions.items[function].category);
	}
	for (size_t row = 0; row < dataset->row_count; row++)
		add_number(out, dataset->detail_ids[row]);
	for (size_t id = 0; id < dataset->profile->metrics.count; id++)
		for (size_t row = 0; dataset->metrics[id].values && row < dataset->row_count; row++)
			add_number(out, dataset->metrics[id].values[row]);
}

void sonde_explorer_pack(struct sonde_explorer *explorer, struct sonde_output *output)
{
	const struct sonde_dataset *dataset = &explorer->dataset;
	SONDE_SCOPED(sonde_query) everything = sonde_query_for_everything(dataset);
	sonde_select_stacks(&explorer->selected, &everything);
	SONDE_SCOPED(tree_packer)
	tree = { dataset->tree.nodes.items,
		 sonde_alloc(dataset->tree.nodes.count, sizeof(uint32_t)) };
	sonde_shape_walk(&explorer->selected.shape, pack_node, &tree);

	struct sonde_json json = { output };
	sonde_json_begin_object(&json);
	sonde_json_begin_object(sonde_json_key(&json, "profile"));
	sonde_answer_profile(&(struct sonde_answer){ .dataset = dataset, .json = &json });
	sonde_json_end_object(&json);
	put_layout(&json, dataset);
	put_functions(&json, dataset);
	put_details(&json, dataset);
	put_markers(&json, dataset, tree.numbers);
	put_counters(&json, dataset);
	put_annotations(&json, explorer, &everything.scope);
	sonde_json_end_object(&json);
	sonde_output_byte(output, '\n');
	sonde_output_bytes(output, tree.climbs.data, tree.climbs.size);
	sonde_output_bytes(output, tree.functions.data, tree.functions.size);
	add_rows(&output->buffer, dataset, tree.numbers);
}
