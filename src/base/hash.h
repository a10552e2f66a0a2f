// base/hash.h: hashes for tables in memory. They are not stored anywhere.
#pragma once
#include "base/macros.h"
#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t sonde_hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

static inline uint64_t sonde_hash_u64(uint64_t value)
{
	unsigned __int128 product =
		(unsigned __int128)(value ^ 0x243f6a8885a308d3) * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
