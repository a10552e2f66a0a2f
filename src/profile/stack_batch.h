// profile/stack_batch.h: interning many whole stacks at once. With millions of stacks nearly every
// step of a lookup misses the cache, so the lookups take turns and their misses overlap.
#pragma once
#include "profile/profile.h"

enum { SONDE_STACK_BATCH_SIZE = 32 };

struct sonde_stack_path {
	/// Leaf first. The lookup uses them up, and leaves `count` at 0.
	SONDE_VECTOR(uint32_t) locations;
	/// The result.
	uint32_t stack;
};

/// `count` is at most SONDE_STACK_BATCH_SIZE.
void sonde_profile_stacks(struct sonde_profile *profile, struct sonde_stack_path *paths,
			  size_t count);
