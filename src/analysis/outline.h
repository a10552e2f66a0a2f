// analysis/outline.h: the heavy part of a call tree, downwards from the roots or upwards from a
// function, as a list in the order in which it is read.
#pragma once
#include "analysis/breakdown.h"

struct sonde_outline_node {
	/// A frame that stands for the function; 0 for samples without a stack.
	uint32_t frame;
	/// 0 for a root. A node's parent is the nearest one before it that is less deep.
	uint32_t depth;
	/// Only children that the outline holds are counted.
	uint32_t child_count;
	bool is_last_child;
	int64_t self, total;
};

struct sonde_outline {
	/// Each is followed by its descendants. Heavier siblings come first.
	SONDE_VECTOR(struct sonde_outline_node) nodes;
	uint32_t root_count;
	/// Whether a limit left anything out.
	bool is_pruned;
};

/// All zeros keeps everything.
struct sonde_outline_limits {
	/// Nodes whose total is smaller are left out.
	uint64_t least_total;
	/// Only this many of the heaviest nodes are kept.
	size_t node_count;
};

/// Children are callees.
struct sonde_outline sonde_outline_of_calls(const struct sonde_profile *profile,
					    const struct sonde_weights *weights,
					    struct sonde_outline_limits limits);
/// The roots are the functions of the marked frames, and children are callers. A node's figures
/// are those of its root, when called along that path. Where marked functions call each other or
/// themselves only the outermost call counts, so that each sample counts once.
struct sonde_outline sonde_outline_of_callers(const struct sonde_profile *profile,
					      const struct sonde_weights *weights,
					      const bool *is_marked,
					      struct sonde_outline_limits limits);
void sonde_outline_deinit(struct sonde_outline *outline);
