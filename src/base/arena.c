#include "base/arena.h"
#include <string.h>

enum { FIRST_BLOCK_SIZE = 4096, MAX_DOUBLINGS = 6 };

static void *add_block(struct sonde_arena *arena, size_t size)
{
	void *block = sonde_alloc(1, size);
	sonde_vector_push(&arena->blocks, block);
	return block;
}

void *sonde_arena_alloc(struct sonde_arena *arena, size_t size)
{
	size = (SONDE_MAX(size, 1) + 7) & ~(size_t)7;
	if (size > arena->left) {
		size_t block_size = (size_t)FIRST_BLOCK_SIZE
				    << SONDE_MIN(arena->blocks.count, MAX_DOUBLINGS);
		if (size > block_size / 4)
			return add_block(arena, size);
		arena->next = add_block(arena, block_size);
		arena->left = block_size;
	}
	void *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

void *sonde_arena_copy(struct sonde_arena *arena, const void *bytes, size_t size)
{
	void *copy = sonde_arena_alloc(arena, size + 1);
	return size > 0 ? memcpy(copy, bytes, size) : copy;
}

void sonde_arena_deinit(struct sonde_arena *arena)
{
	sonde_vector_each(block, &arena->blocks)
		free(*block);
	free(arena->blocks.items);
	*arena = (struct sonde_arena){ 0 };
}
