#include "formats/leaf_categories.h"
#include "profile/builder.h"

uint32_t sonde_leaf_categories_apply(struct sonde_leaf_categories *leaves, uint32_t stack,
				     uint32_t category)
{
	struct sonde_profile *profile = leaves->profile;
	struct sonde_stack leaf = profile->stacks.items[stack];
	uint32_t id = sonde_map_intern(&leaves->ids, sonde_map_pair(leaf.location, category),
				       (uint32_t)leaves->copies.count + 1);
	if (id > leaves->copies.count) {
		uint32_t copy = sonde_profile_add_location(profile,
							   profile->locations.items[leaf.location]);
		sonde_vector_push(&leaves->copies,
				  (struct sonde_leaf_copy){ leaf.location, copy, category });
	}
	return sonde_profile_stack(profile, leaf.parent, leaves->copies.items[id - 1].copy);
}

void sonde_leaf_categories_finish(struct sonde_leaf_categories *leaves)
{
	struct sonde_profile *profile = leaves->profile;
	sonde_vector_each(leaf, &leaves->copies) {
		struct sonde_frame frame =
			profile->frames.items[profile->names.items[leaf->original]];
		frame.category = leaf->category;
		profile->names.items[leaf->copy] = sonde_profile_frame(profile, frame);
	}
}

void sonde_leaf_categories_deinit(struct sonde_leaf_categories *leaves)
{
	sonde_map_deinit(&leaves->ids);
	sonde_vector_deinit(&leaves->copies);
}
