// view/annotate/sites.h: the places at which stacks pass through one function, and their weights.
#pragma once
#include "view/annotate/annotate.h"

/// A location, and a frame of its chain that belongs to the function.
struct sonde_function_site {
	uint32_t location, frame;
};

/// One passage of a stack through a site. Item 0 is the root of their tree.
struct sonde_passage {
	uint32_t site, parent, first_child, next_sibling;
	struct sonde_cost cost;
};

struct sonde_sites {
	/// Only those that a stack with a weight passes through.
	SONDE_VECTOR(struct sonde_function_site) sites;
	SONDE_VECTOR(struct sonde_passage) passages;
};

/// `keys` are those of sonde_function_keys().
struct sonde_sites sonde_sites_of(const struct sonde_profile *profile, const uint32_t *keys,
				  const int64_t *weights, uint32_t function);
void sonde_sites_deinit(struct sonde_sites *sites);

/// The cost of each group, given a group below `group_count` for each site. A stack that recurs
/// through a group counts once. The caller frees them.
struct sonde_cost *sonde_sites_sum(const struct sonde_sites *sites, const uint32_t *group_of_site,
				   size_t group_count);
/// For qsort: the heaviest first.
int sonde_compare_costs(struct sonde_cost left, struct sonde_cost right);
