// record/perf/watch.h: the rings, and the perf events that fill them: a sampler and a tracker for
// each thread on each CPU. The kernel hands them down to whatever those threads start.
#pragma once
#include "record/engine.h"
#include "record/perf/attributes.h"
#include "record/perf/ring.h"

/// Every sample takes this much of its ring, however shallow the stack.
enum { SONDE_PERF_SAMPLE_SIZE = 64 << 10 };

struct sonde_perf_cpu {
	int number;
	struct sonde_ring samples, tracked;
};

struct sonde_perf_watch {
	struct sonde_perf_attributes attributes;
	SONDE_VECTOR(struct sonde_perf_cpu) cpus;
	SONDE_VECTOR(int) samplers, trackers;
	/// A thread that started while we attached may have both an inherited sampler and its own.
	bool may_overlap;
};

/// `watch` starts as all zeros, and is deinitialised after an error too.
SONDE_MUST_USE struct sonde_error *
sonde_perf_watch_open(struct sonde_perf_watch *watch, const struct sonde_engine_options *options);
void sonde_perf_watch_deinit(struct sonde_perf_watch *watch);
