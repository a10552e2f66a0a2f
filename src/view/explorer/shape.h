// view/explorer/shape.h: the dataset's call tree after focus, hiding and collapsing.
#pragma once
#include "view/explorer/query.h"

struct sonde_shape {
	/// Keys are functions. A stack whose node is 0 is out of focus.
	struct sonde_call_tree tree;
	/// A node's children are `children[first_child[node]]` up to the next node's first.
	uint32_t *first_child, *children;
	/// Whether no ancestor of the node has its function, so that totals count a sample once.
	bool *is_outermost;
};

struct sonde_shape sonde_shape_of(const struct sonde_dataset *dataset,
				  const struct sonde_reshaping *reshaping);
void sonde_shape_deinit(struct sonde_shape *shape);

/// Calls `visit` for each node but the root, each before its descendants.
void sonde_shape_walk(const struct sonde_shape *shape,
		      void (*visit)(void *context, uint32_t node, uint32_t depth), void *context);
