// record/trigger.h: what a sample is taken on. Users call it an event, as perf does; here that word
// is for what engines report.
#pragma once
#include "base/error.h"
#include "base/lists.h"

/// Each takes a metric, and the model has room for others too.
enum { SONDE_MAX_TRIGGERS = 16 };

struct sonde_trigger {
	/// Of its metric.
	char name[128];
	/// As perf_event_open() numbers them.
	uint32_t type;
	uint64_t config;
	/// How much of it one sample stands for: nanoseconds for the clock.
	int64_t period;
	bool is_clock, skips_user, skips_kernel;
	/// It happens only in the kernel, so it gives nothing to those who may not look there.
	bool needs_kernel;
};

struct sonde_triggers {
	struct sonde_trigger items[SONDE_MAX_TRIGGERS];
	size_t count;
};

/// Reads lists such as "cycles:u,page-faults/period=10/". No lists give the CPU clock alone.
/// Whether the machine has them is for the engine to find out.
SONDE_MUST_USE struct sonde_error *sonde_triggers_parse(const struct sonde_words *lists,
							int64_t clock_period_ns,
							struct sonde_triggers *ret);
/// Those that have a name of their own, with their usual periods. False after the last.
bool sonde_trigger_known(size_t position, struct sonde_trigger *ret);
/// The one whose samples are counted as the profile's: the first that measures CPU time, else the
/// first.
size_t sonde_triggers_main(const struct sonde_triggers *triggers);
/// NULL if there is none.
const struct sonde_trigger *sonde_triggers_clock(const struct sonde_triggers *triggers);
