// cli/suggest.h: finds the name that a mistyped word was meant to be.
#pragma once
#include <stddef.h>

/// Set `typed`, and leave the rest zero.
struct sonde_suggestion {
	const char *typed;
	/// NULL while no name is close enough.
	const char *best;
	size_t distance;
};

void sonde_suggestion_consider(struct sonde_suggestion *suggestion, const char *name);
