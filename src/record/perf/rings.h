// record/perf/rings.h: each CPU's rings, as large as is useful and allowed.
#pragma once
#include "record/engine.h"
#include "record/perf/ring.h"

/// Every sample takes this much of its ring, however shallow the stack.
enum { SONDE_PERF_SAMPLE_SIZE = 64 << 10 };

struct sonde_perf_cpu {
	int number;
	/// `switches` is open only if they are reported.
	struct sonde_ring samples, tracked, switches;
};

struct sonde_perf_cpus {
	struct sonde_perf_cpu *items;
	size_t count, capacity;
};

/// `cpus` starts as all zeros, and is deinitialised after an error too.
SONDE_MUST_USE struct sonde_error *sonde_perf_cpus_open(struct sonde_perf_cpus *cpus,
							const struct sonde_engine_options *options);
void sonde_perf_cpus_deinit(struct sonde_perf_cpus *cpus);

/// A guess at the time between a busy CPU's samples.
int64_t sonde_perf_expected_gap_ns(const struct sonde_triggers *triggers);
/// Says how to get more descriptors.
struct sonde_error *sonde_perf_advise_on_files(struct sonde_error *error);
