// unwind/stacks.h: stores walked frames as a profile's stacks, and has each new address named.
#pragma once
#include "unwind/namer.h"
#include "unwind/walk.h"

struct sonde_stacks {
	struct sonde_profile *profile;
	/// NULL leaves locations without names.
	struct sonde_namer *namer;
	/// The stack stored last and its parents, root first. The next one mostly starts the same
	/// way.
	SONDE_VECTOR(uint32_t) last;
	uint32_t truncated_location;
};

/// The stack's id. A cut one gets SONDE_TRUNCATED_NAME as its root.
uint32_t sonde_stacks_store(struct sonde_stacks *stacks, const struct sonde_walked_frames *frames,
			    bool is_cut);
/// The frame's location, for stacks that also hold frames from elsewhere.
uint32_t sonde_stacks_location(struct sonde_stacks *stacks, struct sonde_walked_frame frame);
void sonde_stacks_deinit(struct sonde_stacks *stacks);
