#include "sampler.h"
#include <pthread.h>
#include <string.h>

enum {
	SLOTS_PER_BUCKET = 8,
	/// In a bucket that has overflowed, every free is reported, and the recorder sorts them
	/// out.
	OVERFLOWED = 0x80,
	// Unless it is given, the interval is a share of what the process has allocated so far. So
	// small programs get enough samples, and large ones are not slowed.
	LEAST_INTERVAL = 16 << 10,
	GREATEST_INTERVAL = 512 << 10,
	INTERVALS_PER_TOTAL = 2048,
};

THREAD_LOCAL size_t sampler_bytes_left;
_Atomic uint8_t sampler_buckets[1 << SAMPLER_BUCKET_BITS];
/// By slot first, so that the pages of later slots mostly stay untouched.
static _Atomic uintptr_t slots[SLOTS_PER_BUCKET][1 << SAMPLER_BUCKET_BITS];
/// The most that any bucket has needed.
static _Atomic size_t used_slot_count;
static _Atomic uint64_t bytes_so_far;

static THREAD_LOCAL struct {
	uint64_t random;
	/// The mean that `sampler_bytes_left` was drawn with; 0 before the first draw.
	uint64_t interval;
} self;

/// Children must not all repeat their parent's choices.
static void start_afresh(void)
{
	self.interval = sampler_bytes_left = 0;
}

void sampler_start(void)
{
	const struct sonde_heap_lanes *lanes = sender_lanes();
	if (lanes && lanes->interval == 1)
		memset((void *)sampler_buckets, OVERFLOWED, sizeof sampler_buckets);
	pthread_atfork(NULL, NULL, start_afresh);
	start_afresh();
}

/// SplitMix64.
static uint64_t next_random(void)
{
	uint64_t bits = self.random += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/// -ln(U) for a uniform U, to six places, without libm.
static double next_exponential(void)
{
	uint64_t bits = next_random() | 1;
	int zeros = __builtin_clzll(bits);
	double mantissa = (double)(int64_t)(bits << zeros >> 11) * 0x1p-53;
	double z = (1 - mantissa) / (1 + mantissa), z2 = z * z;
	double series = 1 + z2 * (1. / 3 + z2 * (1. / 5 + z2 * (1. / 7 + z2 * (1. / 9))));
	return zeros * 0.6931471805599453 + 2 * z * series;
}

static void draw(uint64_t interval)
{
	if (interval == 0) {
		interval = bytes_so_far / INTERVALS_PER_TOTAL;
		interval = interval < LEAST_INTERVAL ? LEAST_INTERVAL : interval;
		interval = interval > GREATEST_INTERVAL ? GREATEST_INTERVAL : interval;
	}
	self.interval = interval;
	sampler_bytes_left = (size_t)(next_exponential() * (double)interval) + 1;
	if (interval < GREATEST_INTERVAL)
		bytes_so_far += interval;
}

void *sampler_consider(void *block, size_t size)
{
	const struct sonde_heap_lanes *lanes = sender_lanes();
	if (!lanes) {
		sampler_bytes_left = GREATEST_INTERVAL;
		return block;
	}
	struct sonde_heap_record record = { SONDE_HEAP_ALLOCATE, .address = (uintptr_t)block,
					    .size = size };
	if (lanes->interval != 1) {
		if (self.interval == 0) {
			self.random = (uint64_t)sender_now_ns() ^ (uintptr_t)&self << 16;
			draw(lanes->interval);
			if (sampler_skips(size))
				return block;
		}
		record.interval = self.interval;
		draw(lanes->interval);
	}
	if (block && sender_send(record))
		sampler_remember(block);
	return block;
}

void sampler_remember(const void *block)
{
	size_t bucket = sampler_bucket_of(block);
	if (sampler_buckets[bucket] & OVERFLOWED)
		return;
	for (size_t i = 0; i < SLOTS_PER_BUCKET; i++) {
		uintptr_t none = 0;
		if (atomic_compare_exchange_strong(&slots[i][bucket], &none, (uintptr_t)block)) {
			sampler_buckets[bucket]++;
			for (size_t used; (used = used_slot_count) <= i;)
				atomic_compare_exchange_strong(&used_slot_count, &used, i + 1);
			return;
		}
	}
	sampler_buckets[bucket] |= OVERFLOWED;
}

bool sampler_forget(const void *block)
{
	size_t bucket = sampler_bucket_of(block);
	if (!block || sampler_buckets[bucket] & OVERFLOWED)
		return block != NULL;
	for (size_t i = 0; i < used_slot_count; i++)
		if (slots[i][bucket] == (uintptr_t)block) {
			slots[i][bucket] = 0;
			sampler_buckets[bucket]--;
			return true;
		}
	return false;
}
