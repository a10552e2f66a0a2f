// formats/v8_profile/forest.h: call trees whose nodes name each other by number. Nodes and links
// come in any order, so they become stacks only at the end.
#pragma once
#include "io/json_reader.h"
#include "profile/profile.h"

/// Stands for an id that is not given.
#define SONDE_V8_NO_ID INT64_MIN
/// A key that sonde adds to the "(idle)" node whose samples only end the sample before them.
#define SONDE_V8_GAP_KEY "sondeGap"

enum { SONDE_V8_MAX_NODES = 1 << 28 };

/// A place is a stack with these flags.
enum sonde_v8_place {
	SONDE_V8_STACK_MASK = (1 << 29) - 1,
	/// The node, or one above it, is absent.
	SONDE_V8_TRUNCATED = 1 << 29,
	SONDE_V8_GAP = 1 << 30,
};

struct sonde_v8_node {
	int64_t id, parent_id;
	/// The tree that it belongs to, or 0 while that is unknown.
	uint32_t tree;
	/// The parent's position among the nodes, or 0.
	uint32_t parent;
	/// 0 for "(root)".
	uint32_t location;
	uint32_t hits, place;
	uint8_t state;
	bool is_gap;
};

struct sonde_v8_link {
	int64_t child_id;
	uint32_t parent;
};

/// Lines and columns count from 1. The others are strings.
struct sonde_v8_call {
	uint32_t name, url, line, column, category;
};

struct sonde_v8_tree {
	/// From ids to nodes; once resolved, small ids lead straight to places.
	uint32_t *small_ids;
	struct sonde_map other_ids;
	size_t small_count;
	bool has_root;
};

/// Start with sonde_v8_forest_of(). Item 0 of `nodes` and `trees` is a placeholder.
struct sonde_v8_forest {
	struct sonde_profile *profile;
	SONDE_VECTOR(struct sonde_v8_node) nodes;
	SONDE_VECTOR(struct sonde_v8_link) links;
	SONDE_VECTOR(struct sonde_v8_tree) trees;
	SONDE_VECTOR(struct sonde_v8_call) calls;
	SONDE_VECTOR(uint32_t) location_of_call;
	struct sonde_index call_index;
	/// The "callFrame" objects that were read.
	struct sonde_map location_of_frame;
	uint32_t truncated_place;
	/// Whether a node had the size that only heap profiles give.
	bool has_heap_nodes;
};

struct sonde_v8_forest sonde_v8_forest_of(struct sonde_profile *profile);
void sonde_v8_forest_deinit(struct sonde_v8_forest *forest);

/// 0 for "(root)".
uint32_t sonde_v8_location(struct sonde_v8_forest *forest, struct sonde_v8_call call);
/// Reads a node, and those nested in it to any depth. A node that is cut off is left out.
void sonde_v8_read_node(struct sonde_v8_forest *forest, struct sonde_json_reader *json);
uint32_t sonde_v8_add_tree(struct sonde_v8_forest *forest);
/// Gives every node its place. Fails on a cycle. Of two nodes with one id, the first counts.
SONDE_MUST_USE struct sonde_error *sonde_v8_resolve(struct sonde_v8_forest *forest);

uint32_t sonde_v8_place_slowly(struct sonde_v8_forest *forest, uint32_t tree, int64_t id);

/// UINT32_MAX if it must be found slowly.
static inline uint32_t sonde_v8_known_place(const struct sonde_v8_tree *tree, int64_t id)
{
	return SONDE_LIKELY((uint64_t)id < tree->small_count) ? tree->small_ids[id] : UINT32_MAX;
}

/// After sonde_v8_resolve(). An absent node is a truncated stack without frames.
static inline uint32_t sonde_v8_place_of(struct sonde_v8_forest *forest, uint32_t tree, int64_t id)
{
	uint32_t place = sonde_v8_known_place(&forest->trees.items[tree], id);
	return SONDE_LIKELY(place != UINT32_MAX) ? place : sonde_v8_place_slowly(forest, tree, id);
}
