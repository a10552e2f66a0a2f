// base/varint.h: LEB128 integers, as protobuf, DWARF and the capture use them.
#pragma once
#include "base/macros.h"
#include <string.h>

enum { SONDE_VARINT_MAX = 10 };

/// Writes at most SONDE_VARINT_MAX bytes and returns the end.
static inline uint8_t *sonde_varint_put(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

/// Only for bytes that this process wrote. Bytes from outside go through a cursor.
static inline uint64_t sonde_varint_get_trusted(const uint8_t **in)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*in)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

/// Reads one of up to four bytes without a branch on its size. All four must be readable.
/// False, and nothing is consumed, if it is longer.
static inline bool sonde_varint_get_short(const uint8_t **in, uint64_t *ret)
{
	uint32_t word;
	memcpy(&word, *in, sizeof word);
	uint32_t ends = ~word & 0x80808080;
	if (SONDE_UNLIKELY(!ends))
		return false;
	*in += (unsigned)__builtin_ctz(ends) / 8 + 1;
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	*ret = (word & 0x3fff) | (word & 0x3fff0000) >> 2;
	return true;
}

/// Maps small values of either sign to small unsigned ones.
static inline uint64_t sonde_zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t sonde_unzigzag(uint64_t value)
{
	return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}
