#include "base/column.h"

typedef uint64_t pair __attribute__((vector_size(16)));

/// How many bytes hold each item's signed distance from the first.
static size_t width_of(const int64_t *items, size_t count)
{
	// A bit that differs from the one below it is more than a copy of the sign.
	pair used = { 0 };
#pragma GCC unroll 4
	for (size_t i = count % 2; i < count; i += 2) {
		pair distances;
		memcpy(&distances, items + i, sizeof distances);
		distances -= (uint64_t)items[0];
		used |= distances ^ distances << 1;
	}
	uint64_t bits = used[0] | used[1];
	return bits ? 8 - (size_t)__builtin_clzll(bits) / 8 : 0;
}

void sonde_column_add(struct sonde_buffer *out, const int64_t *items, size_t count)
{
	size_t width = width_of(items, count);
	uint64_t base = (uint64_t)items[0] - (width ? UINT64_C(1) << (8 * width - 1) : 0);
	sonde_buffer_add_byte(out, (uint8_t)width);
	sonde_buffer_add_varint(out, sonde_zigzag((int64_t)base));
	uint8_t *at = sonde_buffer_reserve(out, count * width + SONDE_COLUMN_PADDING);
	out->size += count * width;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++, at += width) {
		uint64_t distance = (uint64_t)items[i] - base;
		memcpy(at, &distance, sizeof distance);
	}
}

struct sonde_column sonde_column_take(const uint8_t **at, size_t count)
{
	struct sonde_column column = { .width = *(*at)++ };
	column.base = (uint64_t)sonde_unzigzag(sonde_varint_get_trusted(at));
	column.mask = column.width ? UINT64_MAX >> (64 - 8 * column.width) : 0;
	column.items = *at;
	*at += count * column.width;
	return column;
}
