// record/perf/attributes.h: what sonde asks of perf events, and what this kernel lets it have.
#pragma once
#include "record/engine.h"
#include "record/perf/switches.h"
#include "unwind/arch.h"
#include <linux/perf_event.h>

enum { SONDE_PERF_MAX_SAMPLERS = SONDE_MAX_TRIGGERS + 1 };

struct sonde_perf_attributes {
	const struct sonde_arch *arch;
	/// One for each trigger and then, for root under --wall, one on switches. They take
	/// samples: pid and tid, time, event id, for some a weight, kernel addresses, registers and
	/// stack.
	struct perf_event_attr samplers[SONDE_PERF_MAX_SAMPLERS];
	size_t sampler_count, trigger_count;
	/// Its attributes have no size unless it is wanted.
	struct sonde_perf_switcher switcher;
	/// Reports mappings, names, forks and exits, each with its pid, tid and time at the end.
	/// It has rings of its own, so that a flood of samples cannot crowd these out.
	struct perf_event_attr tracker;
};

/// Tries each feature on sonde itself and leaves out those that are refused.
SONDE_MUST_USE struct sonde_error *
sonde_perf_choose_attributes(const struct sonde_engine_options *options,
			     struct sonde_perf_attributes *ret);
/// Adds the names of the events that this user can sample here, parted by commas.
void sonde_perf_list_triggers(struct sonde_buffer *out);
/// Whether the kernel lets sonde open it on itself. If not, errno says why.
bool sonde_perf_is_accepted(struct perf_event_attr attributes);
/// An event that counts nothing, on the clock that all of ours share.
struct perf_event_attr sonde_perf_idle_attributes(void);
/// `tid` is -1 for every thread, or with PERF_FLAG_PID_CGROUP a folder's descriptor.
/// Returns a descriptor, or -1 with errno set.
int sonde_perf_open(const struct perf_event_attr *attributes, int32_t tid, int cpu,
		    unsigned long flags);
