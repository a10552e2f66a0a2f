// formats/leaf_categories.h: gives a stack's innermost frame the category of the state that its
// thread was in, such as idle, even if that frame has no name yet.
#pragma once
#include "profile/profile.h"

struct sonde_leaf_copy {
	uint32_t original, copy, category;
};

/// Set `profile`, and leave the rest zero.
struct sonde_leaf_categories {
	struct sonde_profile *profile;
	struct sonde_map ids;
	SONDE_VECTOR(struct sonde_leaf_copy) copies;
};

/// The stack with its leaf in `category`, which is a string. The stack must not be 0.
uint32_t sonde_leaf_categories_apply(struct sonde_leaf_categories *leaves, uint32_t stack,
				     uint32_t category);
/// Call it once every other location has its name.
void sonde_leaf_categories_finish(struct sonde_leaf_categories *leaves);
void sonde_leaf_categories_deinit(struct sonde_leaf_categories *leaves);
