#include "profile/stack_batch.h"
#include "profile/builder.h"

/// Follows consecutive rows, then asks for the slot that the next step needs.
static inline void follow_rows(const struct sonde_profile *profile, struct sonde_stack_path *path)
{
	const struct sonde_stack *rows = profile->stacks.items;
	const struct sonde_map *map = &profile->indexes.stacks;
	uint32_t stack = path->stack;
	size_t left = path->locations.count;
	for (; left > 0 && stack + 1 < profile->stacks.count; left--, stack++) {
		uint32_t location = path->locations.items[left - 1];
		if (rows[stack + 1].parent == stack && rows[stack + 1].location == location)
			continue;
		if (map->slots)
			__builtin_prefetch(
				&map->slots[sonde_hash_u64(sonde_map_pair(stack, location)) &
					    (map->capacity - 1)]);
		break;
	}
	path->stack = stack;
	path->locations.count = left;
}

/// Once a row is new so are all after it, and they are added together to stay consecutive.
static inline void take_step(struct sonde_profile *profile, struct sonde_stack_path *path)
{
	do
		path->stack = sonde_profile_stack(profile, path->stack,
						  path->locations.items[--path->locations.count]);
	while (path->locations.count > 0 && path->stack + 1 == profile->stacks.count);
	__builtin_prefetch(&profile->stacks.items[path->stack + 1]);
}

void sonde_profile_stacks(struct sonde_profile *profile, struct sonde_stack_path *paths,
			  size_t count)
{
	struct sonde_stack_path *open[SONDE_STACK_BATCH_SIZE];
	for (size_t i = 0; i < count; i++) {
		paths[i].stack = 0;
		open[i] = &paths[i];
	}
	while (count > 0) {
		size_t kept = 0;
		for (size_t i = 0; i < count; i++) {
			follow_rows(profile, open[i]);
			if (open[i]->locations.count > 0)
				open[kept++] = open[i];
		}
		count = kept;
		for (size_t i = 0; i < count; i++)
			take_step(profile, open[i]);
	}
}
