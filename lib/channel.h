// channel.h: this process's span buffer, and whether anyone reads it.
#pragma once
#include "span_buffer.h"
#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

#pragma GCC visibility push(hidden)

extern struct sonde_channel {
	/// NULL if none could be made. The state is then off for good.
	struct sonde_span_buffer *buffer;
	bool uses_tsc;
	_Atomic uint64_t next_check_ticks;
} sonde_channel;

/// The ordered read in clock_gettime() alone would take up a span's whole budget.
static inline uint64_t sonde_channel_ticks(void)
{
#ifdef __x86_64__
	if (sonde_channel.uses_tsc)
		return __builtin_ia32_rdtsc();
#endif
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void sonde_channel_open(void);
/// In the child of a fork: leaves the parent's buffer for one of its own.
void sonde_channel_reopen(void);
/// Turns the state off if no recorder is left. It is due at `next_check_ticks`.
void sonde_channel_check(uint64_t ticks);
void sonde_channel_announce_thread(pid_t tid);

#pragma GCC visibility pop
