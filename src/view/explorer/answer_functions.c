#include "view/explorer/answer.h"

enum { MAX_NEIGHBOURS = 1000 };

struct row {
	uint32_t function;
	const char *name;
	int64_t self, total;
};

struct table {
	/// One for each function, until they are sorted.
	struct row *items;
	size_t count;
};

static void table_deinit(struct table *table)
{
	free(table->items);
}

static struct table blank_table(const struct sonde_dataset *dataset)
{
	struct table table = { sonde_alloc(dataset->functions.count, sizeof *table.items),
			       dataset->functions.count };
	for (uint32_t id = 0; id < table.count; id++)
		table.items[id] = (struct row){ id, dataset->functions.items[id].name };
	return table;
}

static int compare_selves(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	return sonde_compare_magnitudes(left->self, right->self)
		       ?: sonde_compare_magnitudes(left->total, right->total)
			  ?: SONDE_COMPARE(left->function, right->function);
}

static int compare_totals(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	return sonde_compare_magnitudes(left->total, right->total) ?: compare_selves(a, b);
}

static int compare_names(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	return strcmp(left->name, right->name) ?: compare_selves(a, b);
}

/// Keeps the rows that weigh anything, of the functions that `is_wanted` marks or else of all.
static void sort_table(struct table *table, const bool *is_wanted,
		       int (*compare)(const void *, const void *))
{
	size_t kept = 0;
	for (size_t id = 1; id < table->count; id++)
		if ((table->items[id].self || table->items[id].total) &&
		    (!is_wanted || is_wanted[id]))
			table->items[kept++] = table->items[id];
	table->count = kept;
	sonde_vector_sort(table, compare);
}

static void put_rows(const struct sonde_answer *answer, const char *key, const struct table *table,
		     struct sonde_span page, bool has_selves)
{
	struct sonde_json *json = answer->json;
	sonde_json_begin_array(sonde_json_key(json, key));
	for (const struct row *row = table->items + page.begin; row < table->items + page.end;
	     row++) {
		answer->is_mentioned[row->function] = true;
		sonde_json_begin_object(json);
		sonde_json_put_int(json, "function", row->function);
		if (has_selves)
			sonde_json_put_int(json, "self", row->self);
		sonde_json_put_int(json, "total", row->total);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static void add_node(struct row *row, const struct sonde_selected *selected, size_t node)
{
	sonde_accumulate(&row->self, selected->selves[node]);
	sonde_accumulate(&row->total,
			 selected->shape.is_outermost[node] ? selected->totals[node] : 0);
}

void sonde_answer_functions(const struct sonde_answer *answer)
{
	const struct sonde_call_tree *tree = &answer->selected->shape.tree;
	SONDE_SCOPED(table) table = blank_table(answer->dataset);
	for (size_t node = 1; node < tree->nodes.count; node++)
		add_node(&table.items[tree->nodes.items[node].key], answer->selected, node);
	const char *sort = answer->query->sort;
	sort_table(&table, answer->selected->is_match,
		   strcmp(sort, "total") == 0  ? compare_totals
		   : strcmp(sort, "name") == 0 ? compare_names
					       : compare_selves);
	sonde_json_put_int(answer->json, "count", (int64_t)table.count);
	put_rows(answer, "rows", &table, sonde_query_page(answer->query, table.count), true);
}

/// Whether the same caller calls the same function nearer to the root.
static bool is_repeated_call(const struct sonde_shape *shape, uint32_t node)
{
	const struct sonde_call_node *nodes = shape->tree.nodes.items;
	uint32_t callee = nodes[node].key, caller = nodes[nodes[node].parent].key;
	for (bool may_repeat = !shape->is_outermost[node]; may_repeat;) {
		node = nodes[node].parent;
		if (nodes[node].key != callee)
			continue;
		if (nodes[nodes[node].parent].key == caller)
			return true;
		may_repeat = !shape->is_outermost[node];
	}
	return false;
}

static void put_neighbours(const struct sonde_answer *answer, const char *key, struct table *table)
{
	sort_table(table, NULL, compare_totals);
	put_rows(answer, key, table,
		 (struct sonde_span){ 0, SONDE_MIN(table->count, MAX_NEIGHBOURS) }, false);
}

void sonde_answer_neighbours(const struct sonde_answer *answer)
{
	const struct sonde_selected *selected = answer->selected;
	const struct sonde_call_node *nodes = selected->shape.tree.nodes.items;
	uint32_t function = answer->query->function;
	SONDE_SCOPED(table) callers = blank_table(answer->dataset);
	SONDE_SCOPED(table) callees = blank_table(answer->dataset);
	struct row own = { 0 };
	for (uint32_t node = 1; function != 0 && node < selected->shape.tree.nodes.count; node++) {
		uint32_t callee = nodes[node].key, caller = nodes[nodes[node].parent].key;
		if (callee == function)
			add_node(&own, selected, node);
		if ((callee != function && caller != function) || selected->totals[node] == 0 ||
		    is_repeated_call(&selected->shape, node))
			continue;
		if (callee == function)
			sonde_accumulate(&callers.items[caller].total, selected->totals[node]);
		if (caller == function)
			sonde_accumulate(&callees.items[callee].total, selected->totals[node]);
	}
	answer->is_mentioned[function] = true;
	sonde_json_begin_object(sonde_json_key(answer->json, "weight"));
	sonde_json_put_int(answer->json, "self", own.self);
	sonde_json_put_int(answer->json, "total", own.total);
	sonde_json_end_object(answer->json);
	put_neighbours(answer, "callers", &callers);
	put_neighbours(answer, "callees", &callees);
}
