// base/column.h: a batch of integers, stored as distances from a base in as few bytes as the
// greatest needs. Unlike with varints, no item's place depends on another's value, so the CPU works
// on many at once. Only for bytes that this process wrote.
#pragma once
#include "base/buffer.h"

/// This many bytes after a column must be readable. Adding one reserves them.
enum { SONDE_COLUMN_PADDING = 8 };

struct sonde_column {
	const uint8_t *items;
	size_t width;
	uint64_t base, mask;
};

/// `count` is not 0, and is not stored.
void sonde_column_add(struct sonde_buffer *out, const int64_t *items, size_t count);
/// Moves `*at` past the column.
struct sonde_column sonde_column_take(const uint8_t **at, size_t count);

static inline int64_t sonde_column_get(struct sonde_column column, size_t position)
{
	uint64_t word;
	memcpy(&word, column.items + position * column.width, sizeof word);
	return (int64_t)(column.base + (word & column.mask));
}
