// base/arena.h: many small allocations that never move and are freed together.
// All zeros is an empty arena.
#pragma once
#include "base/vector.h"

struct sonde_arena {
	SONDE_VECTOR(void *) blocks;
	uint8_t *next;
	size_t left;
};

/// Zeroed memory, aligned to 8 bytes.
void *sonde_arena_alloc(struct sonde_arena *arena, size_t size);
/// A copy of the bytes with a NUL after them, aligned to 8 bytes.
void *sonde_arena_copy(struct sonde_arena *arena, const void *bytes, size_t size);
void sonde_arena_deinit(struct sonde_arena *arena);
