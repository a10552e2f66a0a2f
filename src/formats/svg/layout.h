// formats/svg/layout.h: where a flame graph's boxes lie.
#pragma once
#include "profile/profile.h"

struct sonde_flame_box {
	/// In the metric's unit.
	int64_t start, weight;
	uint32_t depth;
	/// A frame of its function; 0 for the root.
	uint32_t frame;
};

struct sonde_flame {
	/// The root first. Callees stand in the order of their names.
	SONDE_VECTOR(struct sonde_flame_box) boxes;
	uint32_t max_depth;
	bool has_negative_weights;
};

/// Boxes narrower than `1 / resolution` of the whole are left out.
struct sonde_flame sonde_flame_of(const struct sonde_profile *profile, int metric,
				  int64_t resolution);
void sonde_flame_deinit(struct sonde_flame *flame);
