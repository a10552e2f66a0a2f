#include "view/explorer/shape.h"

struct rewriter {
	const struct sonde_dataset *dataset;
	const struct sonde_reshaping *reshaping;
	struct sonde_call_tree *tree;
	struct sonde_map children;
	bool *is_hidden;
};

static uint32_t child_of(struct rewriter *rewriter, uint32_t parent, uint32_t function)
{
	struct sonde_call_tree *tree = rewriter->tree;
	uint32_t node = sonde_map_intern(&rewriter->children, sonde_map_pair(parent, function),
					 (uint32_t)tree->nodes.count);
	if (node == tree->nodes.count)
		sonde_vector_push(&tree->nodes, (struct sonde_call_node){ parent, function });
	return node;
}

static uint32_t call(struct rewriter *rewriter, uint32_t parent, uint32_t function)
{
	if (rewriter->is_hidden[function])
		return parent;
	const struct sonde_call_node *nodes = rewriter->tree->nodes.items;
	if (rewriter->reshaping->collapses_recursion)
		for (uint32_t node = parent; node != 0; node = nodes[node].parent)
			if (nodes[node].key == function)
				return node;
	return child_of(rewriter, parent, function);
}

/// A sample whose frames are all hidden still needs a place.
static uint32_t leaf_for(struct rewriter *rewriter, uint32_t node)
{
	uint32_t function = rewriter->tree->nodes.items[node].key;
	if (!rewriter->reshaping->keeps_only_own_code)
		return node ?: child_of(rewriter, 0, SONDE_NO_STACK_FUNCTION);
	bool is_bare = node == 0 || rewriter->dataset->functions.items[function].is_truncation_mark;
	return is_bare ? child_of(rewriter, node, SONDE_EXTERNAL_FUNCTION) : node;
}

static bool *find_hidden(const struct sonde_dataset *dataset,
			 const struct sonde_reshaping *reshaping)
{
	bool *is_hidden = sonde_alloc(dataset->functions.count, sizeof *is_hidden);
	sonde_vector_each(function, &reshaping->hide)
		is_hidden[*function] = true;
	for (size_t id = 1; id < dataset->functions.count; id++) {
		const struct sonde_dataset_function *function = &dataset->functions.items[id];
		is_hidden[id] |= reshaping->keeps_only_own_code && function->is_external;
		// A cut stack must never pass for a whole one.
		is_hidden[id] &= !function->is_truncation_mark;
	}
	return is_hidden;
}

static void rewrite(const struct sonde_dataset *dataset, const struct sonde_reshaping *reshaping,
		    struct sonde_call_tree *tree)
{
	struct place {
		/// How many of the functions in focus the stack has passed.
		uint32_t found;
		uint32_t node;
	};
	const struct sonde_call_tree *whole = &dataset->tree;
	const struct sonde_ids *focus = &reshaping->focus;
	SONDE_AUTO_FREE struct place *places = sonde_alloc(whole->nodes.count, sizeof *places);
	SONDE_AUTO_FREE bool *is_hidden = find_hidden(dataset, reshaping);
	struct rewriter rewriter = { dataset, reshaping, tree, .is_hidden = is_hidden };
	sonde_vector_extend(&tree->nodes, 1);
	for (size_t id = 1; id < whole->nodes.count; id++) {
		struct sonde_call_node node = whole->nodes.items[id];
		struct place place = places[node.parent];
		while (place.found < focus->count && focus->items[place.found] == node.key)
			place.found++;
		if (place.found == focus->count)
			place.node = call(&rewriter, place.node, node.key);
		places[id] = place;
	}
	for (size_t stack = 0; stack < dataset->profile->stacks.count; stack++) {
		struct place place = places[whole->node_of_stack[stack]];
		if (place.found == focus->count)
			tree->node_of_stack[stack] = leaf_for(&rewriter, place.node);
	}
	sonde_map_deinit(&rewriter.children);
}

static void copy(const struct sonde_dataset *dataset, struct sonde_call_tree *tree)
{
	const struct sonde_call_tree *whole = &dataset->tree;
	tree->nodes.count = tree->nodes.capacity = whole->nodes.count;
	tree->nodes.items = sonde_alloc(whole->nodes.count, sizeof *tree->nodes.items);
	memcpy(tree->nodes.items, whole->nodes.items,
	       whole->nodes.count * sizeof *tree->nodes.items);
	memcpy(tree->node_of_stack, whole->node_of_stack,
	       dataset->profile->stacks.count * sizeof *tree->node_of_stack);
}

static void list_children(struct sonde_shape *shape)
{
	size_t count = shape->tree.nodes.count;
	const struct sonde_call_node *nodes = shape->tree.nodes.items;
	shape->first_child = sonde_alloc(count + 1, sizeof *shape->first_child);
	shape->children = sonde_alloc(count, sizeof *shape->children);
	for (size_t id = 1; id < count; id++)
		shape->first_child[nodes[id].parent]++;
	for (size_t id = 1; id <= count; id++)
		shape->first_child[id] += shape->first_child[id - 1];
	for (uint32_t id = (uint32_t)count - 1; id > 0; id--)
		shape->children[--shape->first_child[nodes[id].parent]] = id;
}

void sonde_shape_walk(const struct sonde_shape *shape,
		      void (*visit)(void *context, uint32_t node, uint32_t depth), void *context)
{
	SONDE_AUTO_VECTOR(struct sonde_span) open = { 0 };
	sonde_vector_push(&open,
			  (struct sonde_span){ shape->first_child[0], shape->first_child[1] });
	while (open.count > 0) {
		struct sonde_span *siblings = &sonde_vector_last(&open);
		if (siblings->begin == siblings->end) {
			open.count--;
			continue;
		}
		uint32_t node = shape->children[siblings->begin++];
		visit(context, node, (uint32_t)open.count - 1);
		sonde_vector_push(&open, (struct sonde_span){ shape->first_child[node],
							      shape->first_child[node + 1] });
	}
}

struct recursion_finder {
	struct sonde_shape *shape;
	/// The function at each depth of the current path, and where each function last began.
	SONDE_VECTOR(uint32_t) path;
	uint32_t *outermost_depth;
};

static void note_recursion(void *context, uint32_t node, uint32_t depth)
{
	struct recursion_finder *finder = context;
	uint32_t function = finder->shape->tree.nodes.items[node].key;
	uint32_t *earlier = &finder->outermost_depth[function];
	finder->path.count = depth;
	if (*earlier >= depth || finder->path.items[*earlier] != function) {
		finder->shape->is_outermost[node] = true;
		*earlier = depth;
	}
	sonde_vector_push(&finder->path, function);
}

struct sonde_shape sonde_shape_of(const struct sonde_dataset *dataset,
				  const struct sonde_reshaping *reshaping)
{
	struct sonde_shape shape = { 0 };
	shape.tree.node_of_stack = sonde_alloc(dataset->profile->stacks.count, sizeof(uint32_t));
	if (reshaping->focus.count || reshaping->hide.count || reshaping->keeps_only_own_code ||
	    reshaping->collapses_recursion)
		rewrite(dataset, reshaping, &shape.tree);
	else
		copy(dataset, &shape.tree);
	list_children(&shape);
	shape.is_outermost = sonde_alloc(shape.tree.nodes.count, sizeof *shape.is_outermost);
	SONDE_AUTO_FREE uint32_t *depths = sonde_alloc(dataset->functions.count, sizeof *depths);
	struct recursion_finder finder = { &shape, .outermost_depth = depths };
	sonde_shape_walk(&shape, note_recursion, &finder);
	sonde_vector_deinit(&finder.path);
	return shape;
}

void sonde_shape_deinit(struct sonde_shape *shape)
{
	sonde_call_tree_deinit(&shape->tree);
	free(SONDE_MOVE(shape->first_child));
	free(SONDE_MOVE(shape->children));
	free(SONDE_MOVE(shape->is_outermost));
}
