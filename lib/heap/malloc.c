// The malloc family. An allocation that is not sampled is passed on with a jump.
#include "next.h"
#include "sampler.h"
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define SLOW_PATH static __attribute__((noinline))

SLOW_PATH void *sample_malloc(size_t size)
{
	return sampler_consider(next.malloc(size), size);
}

EXPORTED void *malloc(size_t size)
{
	return sampler_skips(size) ? next.malloc(size) : sample_malloc(size);
}

SLOW_PATH void free_known(void *block)
{
	if (sampler_forget(block))
		sender_send(
			(struct sonde_heap_record){ SONDE_HEAP_FREE, .address = (uintptr_t)block });
	next.free(block);
}

EXPORTED void free(void *ptr)
{
	if (sampler_may_know(ptr))
		free_known(ptr);
	else
		next.free(ptr);
}

#define SAMPLED(size, call) (sampler_skips(size) ? (call) : sampler_consider(call, size))

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	// The loader calls it before and after it maps a library.
	if (next_is_in_loader(__builtin_return_address(0)))
		sender_note_loading();
	return SAMPLED(nmemb * size, next.calloc(nmemb, size));
}

/// Another thread may get the old address at once, so the free is dated from before the call.
SLOW_PATH void *realloc_known(void *old, size_t size)
{
	if (!sampler_forget(old))
		return SAMPLED(size, next.realloc(old, size));
	struct sonde_heap_record record = { SONDE_HEAP_FREE, .time_ns = sender_now_ns(),
					    .address = (uintptr_t)old };
	void *block = next.realloc(old, size);
	if (block || size == 0)
		sender_send(record);
	else
		sampler_remember(old);
	return SAMPLED(size, block);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	return sampler_may_know(ptr) ? realloc_known(ptr, size)
				     : SAMPLED(size, next.realloc(ptr, size));
}

/// glibc's calls realloc, which would count it twice.
EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	if (!__builtin_mul_overflow(nmemb, size, &size))
		return realloc(ptr, size);
	errno = ENOMEM;
	return NULL;
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int code = next_find() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
	if (code == 0 && !sampler_skips(size))
		sampler_consider(*memptr, size);
	return code;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return next_find() ? SAMPLED(size, next.aligned_alloc(alignment, size)) : NULL;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return next_find() ? SAMPLED(size, next.memalign(alignment, size)) : NULL;
}

EXPORTED void *valloc(size_t size)
{
	return next_find() ? SAMPLED(size, next.valloc(size)) : NULL;
}

EXPORTED void *pvalloc(size_t size)
{
	return next_find() ? SAMPLED(size, next.pvalloc(size)) : NULL;
}
