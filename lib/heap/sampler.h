// heap/sampler.h: chooses the allocations to report, and knows them again when they are freed.
// Each byte is as likely to be chosen as any other, so the gaps are exponential.
#pragma once
#include "sender.h"
#include <stddef.h>

enum { SAMPLER_BUCKET_BITS = 18 };

/// The bytes until the thread's next sample.
extern THREAD_LOCAL size_t sampler_bytes_left;
/// Not 0 if a sampled block may have an address in the bucket.
extern HIDDEN _Atomic uint8_t sampler_buckets[1 << SAMPLER_BUCKET_BITS];

/// Call it once the sender is connected.
void sampler_start(void);

/// If false, sampler_consider() must follow the allocation.
static inline bool sampler_skips(size_t size)
{
	if (!LIKELY(size < sampler_bytes_left))
		return false;
	sampler_bytes_left -= size;
	return true;
}

/// Returns `block`, which may be NULL.
void *sampler_consider(void *block, size_t size);

/// Neighbouring blocks get neighbouring buckets, so that few of them take up the cache.
static inline size_t sampler_bucket_of(const void *block)
{
	uintptr_t address = (uintptr_t)block;
	return (address >> 8 ^ address >> 26) & ((1 << SAMPLER_BUCKET_BITS) - 1);
}

static inline bool sampler_may_know(const void *block)
{
	return !LIKELY(atomic_load_explicit(&sampler_buckets[sampler_bucket_of(block)],
					    memory_order_relaxed) == 0);
}

void sampler_remember(const void *block);
/// Whether the recorder must be told when the block is freed.
bool sampler_forget(const void *block);
