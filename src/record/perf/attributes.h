// record/perf/attributes.h: what sonde asks of perf events, and what this kernel lets it have.
#pragma once
#include "base/error.h"
#include "unwind/arch.h"
#include <linux/perf_event.h>

struct sonde_perf_attributes {
	const struct sonde_arch *arch;
	/// Takes samples: pid and tid, time, event id, kernel addresses, registers and stack.
	struct perf_event_attr sampler;
	/// Reports mappings, names, forks and exits, each with its pid, tid and time at the end.
	/// It has rings of its own, so that a flood of samples cannot crowd these out.
	struct perf_event_attr tracker;
};

/// Tries each feature on sonde itself and leaves out those that are refused.
SONDE_MUST_USE struct sonde_error *sonde_perf_choose_attributes(int64_t period_ns,
								bool starts_at_exec,
								struct sonde_perf_attributes *ret);
/// An event that counts nothing, on the clock that all of ours share.
struct perf_event_attr sonde_perf_idle_attributes(void);
/// A descriptor, or -1 with errno set.
int sonde_perf_open(const struct perf_event_attr *attributes, int32_t tid, int cpu);
