#include "formats/json_format.h"
#include "formats/names.h"
#include "formats/v8_profile/forest.h"
#include "profile/builder.h"

static uint32_t add_location(struct sonde_profile *profile, struct sonde_v8_call call)
{
	if (strcmp(sonde_profile_text(profile, call.name), "(root)") == 0)
		return 0;
	struct sonde_function function = {
		.name = call.name ?: sonde_profile_string(profile, "(anonymous)"),
		.file = call.url,
		.line = call.line,
		.column = call.column,
	};
	if (call.url)
		function.module =
			sonde_profile_module(profile, (struct sonde_module){ .path = call.url });
	struct sonde_frame frame = { .function = sonde_import_function(profile, function),
				     .file = call.url };
	frame.category =
		sonde_import_category(profile, frame.function,
				      call.category ? sonde_profile_text(profile, call.category)
						    : SONDE_CATEGORY_JAVASCRIPT);
	return sonde_profile_named_location(profile, sonde_profile_frame(profile, frame), 0);
}

uint32_t sonde_v8_location(struct sonde_v8_forest *forest, struct sonde_v8_call call)
{
	uint32_t id = sonde_index_intern_row(&forest->call_index, &forest->calls, &call);
	if (id == forest->location_of_call.count)
		sonde_vector_push(&forest->location_of_call, add_location(forest->profile, call));
	return forest->location_of_call.items[id];
}

/// `first` is what the file calls the first line or column.
static uint32_t read_position(struct sonde_json_reader *json, int first)
{
	int64_t position = sonde_json_read_int(json, -1);
	return position >= first && position < UINT32_MAX ? (uint32_t)(position + 1 - first) : 0;
}

static void read_call_value(struct sonde_profile *profile, struct sonde_json_reader *json,
			    struct sonde_string key, int first, struct sonde_v8_call *call)
{
	if (sonde_string_is(key, "functionName"))
		call->name = sonde_json_intern(json, &profile->strings);
	else if (sonde_string_is(key, "url"))
		call->url = sonde_json_intern(json, &profile->strings);
	else if (sonde_string_is(key, "lineNumber"))
		call->line = read_position(json, first);
	else if (sonde_string_is(key, "columnNumber"))
		call->column = read_position(json, first);
	else
		sonde_json_skip(json);
}

/// Returns its location.
static uint32_t read_call_frame(void *context, struct sonde_json_reader *json)
{
	struct sonde_v8_forest *forest = context;
	struct sonde_v8_call call = { 0 };
	sonde_json_each_key(json, key)
		read_call_value(forest->profile, json, key, 0, &call);
	return add_location(forest->profile, call);
}

/// A node whose closing brace is still to come.
struct open_node {
	uint32_t node;
	struct sonde_v8_call call;
	bool is_in_children, has_call_frame;
};

static struct open_node open_node(struct sonde_v8_forest *forest, uint32_t parent)
{
	sonde_vector_push(&forest->nodes, (struct sonde_v8_node){ .id = SONDE_V8_NO_ID,
								  .parent_id = SONDE_V8_NO_ID,
								  .parent = parent });
	return (struct open_node){ (uint32_t)forest->nodes.count - 1 };
}

static void read_node_value(struct sonde_v8_forest *forest, struct sonde_json_reader *json,
			    struct sonde_string key, struct open_node *open)
{
	struct sonde_v8_node *node = &forest->nodes.items[open->node];
	if (sonde_string_is(key, "id")) {
		node->id = sonde_json_read_int(json, SONDE_V8_NO_ID);
	} else if (sonde_string_is(key, "parent")) {
		node->parent_id = sonde_json_read_int(json, SONDE_V8_NO_ID);
	} else if (sonde_string_is(key, "callFrame")) {
		node->location = sonde_json_read_once(json, &forest->location_of_frame, '}',
						      read_call_frame, forest);
		open->has_call_frame = true;
	} else if (sonde_string_is(key, "children")) {
		open->is_in_children = sonde_json_enter_array(json);
	} else if (sonde_string_is(key, "hitCount")) {
		int64_t hits = sonde_json_read_int(json, 0);
		node->hits = hits < 0 ? 0 : (uint32_t)SONDE_MIN(hits, UINT32_MAX);
	} else if (sonde_string_is(key, SONDE_V8_GAP_KEY)) {
		node->is_gap = sonde_json_read_bool(json);
	} else {
		forest->has_heap_nodes |= sonde_string_is(key, "selfSize");
		// The old layout has the call in the node itself, and counts from 1.
		read_call_value(forest->profile, json, key, 1, &open->call);
	}
}

/// True if it stopped inside a nested node.
static bool read_children(struct sonde_v8_forest *forest, struct sonde_json_reader *json,
			  struct open_node *open)
{
	while (sonde_json_next_item(json)) {
		if (sonde_json_peek(json) == SONDE_JSON_OBJECT)
			return sonde_json_enter_object(json);
		struct sonde_v8_link link = { sonde_json_read_int(json, SONDE_V8_NO_ID),
					      open->node };
		sonde_vector_push(&forest->links, link);
	}
	open->is_in_children = false;
	return false;
}

static void close_node(struct sonde_v8_forest *forest, const struct open_node *open, bool is_whole)
{
	struct sonde_v8_node *node = &forest->nodes.items[open->node];
	if (is_whole) {
		if (!open->has_call_frame)
			node->location = sonde_v8_location(forest, open->call);
		return;
	}
	// Whatever is below it has lost a caller.
	node->location = sonde_profile_pseudo_location(forest->profile, SONDE_TRUNCATED_NAME, NULL);
	node->id = SONDE_V8_NO_ID;
	node->hits = 0;
}

void sonde_v8_read_node(struct sonde_v8_forest *forest, struct sonde_json_reader *json)
{
	if (!sonde_json_enter_object(json))
		return;
	SONDE_AUTO_VECTOR(struct open_node) above = { 0 };
	struct open_node open = open_node(forest, 0);
	// In the old layout, a node's own values precede its children.
	for (bool had_children = false;;) {
		struct sonde_string key;
		if (open.is_in_children && read_children(forest, json, &open)) {
			sonde_vector_push(&above, open);
			open = open_node(forest, open.node);
			had_children = false;
		} else if (sonde_json_next_key(json, &key)) {
			read_node_value(forest, json, key, &open);
		} else {
			close_node(forest, &open,
				   !json->has_stopped || (had_children && open.call.name));
			if (above.count == 0)
				return;
			open = above.items[--above.count];
			had_children = true;
		}
	}
}
