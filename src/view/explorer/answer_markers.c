#include "view/explorer/answer.h"

struct sort_key {
	int64_t key;
	uint32_t id;
};

static int compare_keys(const void *a, const void *b)
{
	const struct sort_key *left = a, *right = b;
	return SONDE_COMPARE(left->key, right->key) ?: SONDE_COMPARE(left->id, right->id);
}

static uint32_t *order_markers(const struct sonde_dataset *dataset, bool is_by_duration)
{
	SONDE_AUTO_VECTOR(struct sort_key) keys = { 0 };
	sonde_vector_each(marker, &dataset->markers)
		sonde_vector_push(&keys, (struct sort_key){
						 marker->start - (is_by_duration ? marker->end : 0),
						 (uint32_t)keys.count });
	sonde_vector_sort(&keys, compare_keys);
	uint32_t *order = sonde_alloc(keys.count, sizeof *order);
	for (size_t i = 0; i < keys.count; i++)
		order[i] = keys.items[i].id;
	return order;
}

static bool is_wanted(const struct sonde_answer *answer, const struct sonde_dataset_marker *marker)
{
	const struct sonde_profile *profile = answer->dataset->profile;
	const struct sonde_query *query = answer->query;
	return marker->start < query->scope.until && marker->end >= query->scope.from &&
	       (!query->search[0] ||
		sonde_text_holds(sonde_profile_text(profile, marker->name), query->search) ||
		sonde_text_holds(sonde_profile_text(profile, marker->category), query->search) ||
		sonde_text_holds(marker->fields, query->search));
}

static void put_stack(struct sonde_json *json, const struct sonde_dataset *dataset, uint32_t stack)
{
	const struct sonde_call_node *nodes = dataset->tree.nodes.items;
	SONDE_AUTO_VECTOR(uint32_t) path = { 0 };
	for (uint32_t node = stack ? dataset->tree.node_of_stack[stack] : 0; node;
	     node = nodes[node].parent)
		sonde_vector_push(&path, nodes[node].key);
	sonde_json_begin_array(sonde_json_key(json, "stack"));
	while (path.count > 0)
		sonde_json_string(json, dataset->functions.items[path.items[--path.count]].name);
	sonde_json_end_array(json);
}

static void put_marker(struct sonde_json *json, const struct sonde_dataset *dataset,
		       const struct sonde_dataset_marker *marker)
{
	sonde_json_begin_object(json);
	sonde_json_put_int(json, "start", marker->start);
	sonde_json_put_known(json, "end", marker->is_instant ? -1 : marker->end, -1);
	sonde_json_put_int(json, "thread", marker->thread);
	sonde_json_put_text(json, "name", sonde_profile_text(dataset->profile, marker->name));
	sonde_json_put_text(json, "category",
			    sonde_profile_text(dataset->profile, marker->category));
	sonde_json_put_text(json, "fields", marker->fields);
	put_stack(json, dataset, marker->stack);
	sonde_json_end_object(json);
}

void sonde_answer_markers(const struct sonde_answer *answer)
{
	const struct sonde_dataset *dataset = answer->dataset;
	bool is_by_duration = strcmp(answer->query->sort, "duration") == 0;
	uint32_t **order = is_by_duration ? &answer->explorer->markers_by_duration
					  : &answer->explorer->markers_by_start;
	if (!*order)
		*order = order_markers(dataset, is_by_duration);
	SONDE_AUTO_FREE bool *has_thread = sonde_query_mark_threads(answer->query, dataset);
	struct sonde_span page = sonde_query_page(answer->query, dataset->markers.count);
	size_t count = 0;
	sonde_json_begin_array(sonde_json_key(answer->json, "rows"));
	for (size_t i = 0; i < dataset->markers.count; i++) {
		const struct sonde_dataset_marker *marker = &dataset->markers.items[(*order)[i]];
		if (!has_thread[marker->thread] || !is_wanted(answer, marker))
			continue;
		if (count >= page.begin && count < page.end)
			put_marker(answer->json, dataset, marker);
		count++;
	}
	sonde_json_end_array(answer->json);
	sonde_json_put_int(answer->json, "count", (int64_t)count);
}
