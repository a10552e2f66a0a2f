// analysis/diff/match.h: which functions of two profiles are the same. In doubt it merges: a wrong
// split would show as one function gone and another new.
#pragma once
#include "profile/profile.h"

enum { SONDE_BEFORE, SONDE_AFTER, SONDE_SIDES };

/// One function of either profile or both, or several that cannot be told apart.
struct sonde_match {
	/// `module` and `file` are those of the later profile, if it has the function.
	const char *name, *module, *file;
	/// It stands for all code without a name in a module.
	bool is_lump;
	/// It is idleness or a cut in a stack, rather than work.
	bool is_no_work;
};

struct sonde_matches {
	/// Item 0 is a placeholder, and item SONDE_NO_STACK_MATCH stands for samples without
	/// frames.
	SONDE_VECTOR(struct sonde_match) functions;
	/// For each frame of each profile.
	uint32_t *of_frame[SONDE_SIDES];
	struct sonde_strings texts;
};

enum { SONDE_NO_STACK_MATCH = 1 };

/// The profiles must outlive the result.
struct sonde_matches sonde_matches_of(const struct sonde_profile *const profiles[SONDE_SIDES]);
void sonde_matches_deinit(struct sonde_matches *matches);
