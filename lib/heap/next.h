// heap/next.h: the functions that the program would have called without the sampler.
#pragma once
#include "linkage.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct next {
	void *(*malloc)(size_t size);
	void (*free)(void *block);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *block, size_t size);
	int (*posix_memalign)(void **ret, size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
	void *(*mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
	int (*munmap)(void *address, size_t size);
	void *(*mremap)(void *address, size_t old_size, size_t size, int flags, ...);
};

/// The first four may be called at any time, and the rest once next_find() has said true.
extern HIDDEN struct next next;

/// Finds them, unless that is done. False for calls from within the search.
bool next_find(void);
/// Looking them up at their first use could deadlock with a dlopen.
void next_find_operators(void);
/// Whether the code belongs to the library that has the next malloc.
bool next_is_in_allocator(const void *code);

extern HIDDEN uintptr_t next_loader_start;

/// It may also say true for the dynamic loader's neighbours.
static inline bool next_is_in_loader(const void *code)
{
	enum { GREATEST_LOADER_SIZE = 512 << 10 };
	return (uintptr_t)code - next_loader_start < GREATEST_LOADER_SIZE;
}
