// base/strings.h: a pool that gives each distinct string a dense id. Id 0 is the empty string.
// All zeros is an empty pool. Texts never move, and have a NUL after them.
#pragma once
#include "base/arena.h"
#include "base/index.h"

struct sonde_string {
	const char *text;
	size_t size;
};

/// Compares with a literal, without a call.
#define sonde_string_is(string, literal) \
	((string).size == sizeof(literal) - 1 && \
	 memcmp((string).text, literal, sizeof(literal) - 1) == 0)

struct sonde_strings {
	/// Item i has id i + 1.
	SONDE_VECTOR(struct sonde_string) entries;
	struct sonde_index index;
	struct sonde_arena arena;
};

uint32_t sonde_strings_intern(struct sonde_strings *pool, const void *text, size_t size);
void sonde_strings_deinit(struct sonde_strings *pool);

/// One more than the greatest id.
static inline uint32_t sonde_strings_count(const struct sonde_strings *pool)
{
	return (uint32_t)pool->entries.count + 1;
}

static inline struct sonde_string sonde_strings_get(const struct sonde_strings *pool, uint32_t id)
{
	return id ? pool->entries.items[id - 1] : (struct sonde_string){ "", 0 };
}

/// The pool's own copy of the text.
static inline const char *sonde_strings_keep(struct sonde_strings *pool, const void *text,
					     size_t size)
{
	return sonde_strings_get(pool, sonde_strings_intern(pool, text, size)).text;
}
