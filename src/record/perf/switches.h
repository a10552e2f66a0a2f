// record/perf/switches.h: the perf events that report when threads stop and start running and, for
// root, who wakes them.
#pragma once
#include "record/event.h"
#include "record/perf/ring.h"

struct sonde_perf_switcher {
	struct perf_event_attr attributes;
	/// For whole CPUs, since anything may wake a target.
	struct perf_event_attr waker;
	/// Where the woken thread's id lies in a wake-up's data; 0 if wake-ups are not reported.
	size_t woken_offset;
};

/// The best that this user may have. False if the kernel reports no switches.
bool sonde_perf_choose_switcher(struct sonde_perf_switcher *ret);
/// Appends the ring's events, up to `limit` bytes in all. Returns how many records were lost.
int64_t sonde_perf_drain_switches(const struct sonde_perf_switcher *switcher,
				  struct sonde_ring *ring, struct sonde_buffer *events,
				  size_t limit);
