// base/lists.h: vectors with a name, so that they can be passed around.
#pragma once
#include "base/vector.h"

struct sonde_words {
	const char **items;
	size_t count, capacity;
};

struct sonde_integers {
	int64_t *items;
	size_t count, capacity;
};
