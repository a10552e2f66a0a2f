#include "view/explorer/selection.h"
#include "base/text.h"

static void add_ids(struct sonde_buffer *key, const struct sonde_ids *ids)
{
	sonde_buffer_add_varint(key, ids->count);
	sonde_buffer_add(key, ids->items, ids->count * sizeof *ids->items);
}

/// Swaps `wanted` with `held`, and says whether they differ.
static bool renew(struct sonde_buffer *held, struct sonde_buffer *wanted)
{
	struct sonde_buffer old = *held;
	*held = *wanted;
	*wanted = old;
	return old.size != held->size || memcmp(old.data, held->data, old.size) != 0;
}

bool sonde_text_holds(const char *text, const char *part)
{
	// The program stays in the C locale.
	return strcasestr(text, part) != NULL;
}

static bool is_match(const struct sonde_dataset_function *function, const char *search)
{
	if (sonde_starts_with(search, "module:"))
		return sonde_text_holds(function->module, search + strlen("module:"));
	if (sonde_starts_with(search, "file:"))
		return sonde_text_holds(function->file, search + strlen("file:"));
	return sonde_text_holds(function->name, search);
}

static void find_matches(struct sonde_selected *selected, const char *search)
{
	const struct sonde_dataset *dataset = selected->dataset;
	const struct sonde_call_tree *tree = &selected->shape.tree;
	free(SONDE_MOVE(selected->is_match));
	free(SONDE_MOVE(selected->holds_match));
	free(SONDE_MOVE(selected->matches));
	if (!search[0])
		return;
	selected->is_match = sonde_alloc(dataset->functions.count, sizeof(bool));
	selected->holds_match = sonde_alloc(tree->nodes.count, sizeof(bool));
	for (size_t id = 1; id < dataset->functions.count; id++)
		selected->is_match[id] = is_match(&dataset->functions.items[id], search);
	for (size_t id = 1; id < tree->nodes.count; id++)
		selected->holds_match[id] = selected->holds_match[tree->nodes.items[id].parent] |
					    selected->is_match[tree->nodes.items[id].key];
}

void sonde_select_stacks(struct sonde_selected *selected, const struct sonde_query *query)
{
	const struct sonde_reshaping *reshaping = &query->reshaping;
	SONDE_SCOPED(sonde_buffer) key = { 0 };
	add_ids(&key, &reshaping->focus);
	add_ids(&key, &reshaping->hide);
	sonde_buffer_add_byte(&key, reshaping->keeps_only_own_code);
	sonde_buffer_add_byte(&key, reshaping->collapses_recursion);
	if (renew(&selected->shape_key, &key)) {
		sonde_shape_deinit(&selected->shape);
		selected->shape = sonde_shape_of(selected->dataset, reshaping);
		selected->search_key.size = selected->scope_key.size = 0;
	}
	key.size = 0;
	sonde_buffer_add(&key, query->search, strlen(query->search) + 1);
	if (renew(&selected->search_key, &key))
		find_matches(selected, query->search);
}

int64_t *sonde_weigh_stacks(const struct sonde_selected *selected, const struct sonde_scope *scope)
{
	enum { AHEAD = 32 };
	const struct sonde_dataset *dataset = selected->dataset;
	const struct sonde_metric_column column = dataset->metrics[scope->metric];
	const uint32_t *stacks = dataset->stacks;
	int64_t *weights = sonde_alloc(dataset->profile->stacks.count, sizeof *weights);
	sonde_vector_each(thread, &scope->threads) {
		struct sonde_span rows =
			sonde_dataset_rows(dataset, *thread, scope->from, scope->until);
		for (size_t row = rows.begin; row < rows.end; row++) {
			__builtin_prefetch(&weights[stacks[SONDE_MIN(row + AHEAD, rows.end - 1)]],
					   1);
			sonde_accumulate(&weights[stacks[row]], sonde_column_value(&column, row));
		}
	}
	for (size_t stack = 0; stack < dataset->profile->stacks.count; stack++)
		if (selected->shape.tree.node_of_stack[stack] == 0)
			weights[stack] = 0;
	return weights;
}

/// Sums `selves` up the tree, of the nodes that `counts` marks or else of all.
static int64_t *sum_up(const struct sonde_call_tree *tree, const int64_t *selves,
		       const bool *counts)
{
	int64_t *sums = sonde_alloc(tree->nodes.count, sizeof *sums);
	for (size_t id = tree->nodes.count - 1; id > 0; id--) {
		sonde_accumulate(&sums[id], !counts || counts[id] ? selves[id] : 0);
		sonde_accumulate(&sums[tree->nodes.items[id].parent], sums[id]);
	}
	return sums;
}

static void weigh(struct sonde_selected *selected, const struct sonde_scope *scope)
{
	const struct sonde_call_tree *tree = &selected->shape.tree;
	free(selected->selves);
	free(selected->totals);
	free(SONDE_MOVE(selected->matches));
	SONDE_AUTO_FREE int64_t *of_stack = sonde_weigh_stacks(selected, scope);
	selected->selves = sonde_alloc(tree->nodes.count, sizeof *selected->selves);
	for (size_t stack = 0; stack < selected->dataset->profile->stacks.count; stack++)
		if (of_stack[stack] != 0)
			sonde_accumulate(&selected->selves[tree->node_of_stack[stack]],
					 of_stack[stack]);
	selected->totals = sum_up(tree, selected->selves, NULL);
}

void sonde_select_weights(struct sonde_selected *selected, const struct sonde_query *query)
{
	sonde_select_stacks(selected, query);
	const struct sonde_scope *scope = &query->scope;
	SONDE_SCOPED(sonde_buffer) key = { 0 };
	add_ids(&key, &scope->threads);
	int64_t numbers[] = { scope->metric, scope->from, scope->until };
	sonde_buffer_add(&key, numbers, sizeof numbers);
	if (renew(&selected->scope_key, &key))
		weigh(selected, scope);
	if (selected->holds_match && !selected->matches)
		selected->matches =
			sum_up(&selected->shape.tree, selected->selves, selected->holds_match);
}

void sonde_selected_deinit(struct sonde_selected *selected)
{
	sonde_shape_deinit(&selected->shape);
	free(selected->is_match);
	free(selected->holds_match);
	free(selected->selves);
	free(selected->totals);
	free(selected->matches);
	sonde_buffer_deinit(&selected->shape_key);
	sonde_buffer_deinit(&selected->search_key);
	sonde_buffer_deinit(&selected->scope_key);
}
