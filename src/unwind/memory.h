// unwind/memory.h: a copy of some of a process's memory, taken at one instant.
#pragma once
#include "base/macros.h"
#include <string.h>

struct sonde_memory {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

/// Reads a word of 8 bytes or fewer. False if it is not in the copy.
static inline bool sonde_memory_read(const struct sonde_memory *memory, uint64_t address,
				     size_t size, uint64_t *ret)
{
	uint64_t offset = address - memory->start;
	if (SONDE_UNLIKELY(offset >= memory->size || memory->size - offset < size))
		return false;
	*ret = 0;
	if (SONDE_LIKELY(size == sizeof *ret))
		memcpy(ret, memory->bytes + offset, sizeof *ret);
	else
		memcpy(ret, memory->bytes + offset, size);
	return true;
}
