// formats/svg/layout.h: where a flame graph's boxes lie.
#pragma once
#include "profile/call_tree.h"

struct sonde_flame_box {
	/// In the metric's unit.
	int64_t start, weight;
	uint32_t depth;
	/// Its node of the tree, and that node's key. Both are 0 for the root.
	uint32_t node, key;
};

struct sonde_flame {
	/// The root first. Callees stand in the order of their names.
	SONDE_VECTOR(struct sonde_flame_box) boxes;
	uint32_t max_depth;
	bool has_negative_weights;
};

/// As in struct sonde_call_tree, with a weight for each node that includes its children's.
struct sonde_flame_tree {
	const struct sonde_call_node *nodes;
	const int64_t *weights;
	size_t count;
	const char *(*name_of)(const void *context, uint32_t key);
	const void *context;
};

/// Boxes narrower than `1 / resolution` of the whole are left out.
struct sonde_flame sonde_flame_lay_out(const struct sonde_flame_tree *tree, int64_t resolution);
/// The same for a profile. A box's key is a frame of its function.
struct sonde_flame sonde_flame_of(const struct sonde_profile *profile, int metric,
				  int64_t resolution);
void sonde_flame_deinit(struct sonde_flame *flame);
