// analysis/waits.h: where the wall time of a profile's threads went, and their longest waits.
#pragma once
#include "profile/profile.h"
#include "profile/states.h"

struct sonde_wait {
	int64_t start_ns, duration_ns;
	uint32_t thread, stack;
	/// "" if it is not known. It lasts as long as the waits.
	const char *waker;
};

struct sonde_state_sum {
	int64_t total_ns;
	/// The part of it that has no stack.
	int64_t stackless_ns;
	/// The longest first.
	SONDE_VECTOR(struct sonde_wait) longest;
};

struct sonde_waits {
	/// 0 if the profile has no wall time that is told apart by state.
	int64_t total_ns;
	struct sonde_state_sum states[SONDE_STATE_COUNT];
	struct sonde_strings wakers;
};

/// Keeps at most `limit` waits of each state.
struct sonde_waits sonde_waits_of(const struct sonde_profile *profile, size_t limit);
void sonde_waits_deinit(struct sonde_waits *waits);
