#include "base/strings.h"

struct key {
	const struct sonde_strings *pool;
	const void *text;
	size_t size;
};

static bool matches(const void *key, uint32_t id)
{
	const struct key *wanted = key;
	struct sonde_string found = sonde_strings_get(wanted->pool, id);
	return found.size == wanted->size && memcmp(found.text, wanted->text, found.size) == 0;
}

uint32_t sonde_strings_intern(struct sonde_strings *pool, const void *text, size_t size)
{
	if (size == 0)
		return 0;
	struct key key = { pool, text, size };
	uint32_t new_id = sonde_strings_count(pool);
	uint32_t id = sonde_index_intern(&pool->index, sonde_hash_bytes(text, size), matches, &key,
					 new_id);
	if (id == new_id) {
		struct sonde_string entry = { sonde_arena_copy(&pool->arena, text, size), size };
		sonde_vector_push(&pool->entries, entry);
	}
	return id;
}

void sonde_strings_deinit(struct sonde_strings *pool)
{
	sonde_vector_deinit(&pool->entries);
	sonde_index_deinit(&pool->index);
	sonde_arena_deinit(&pool->arena);
}
