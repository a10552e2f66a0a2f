// record/perf/watch.h: the perf events that fill the rings: on each CPU a tracker and a sampler for
// each trigger, either for a thread or for all that runs there. The kernel hands a thread's down to
// whatever it starts.
#pragma once
#include "record/perf/attributes.h"
#include "record/perf/rings.h"

/// The events of one thread, or of a cgroup or the machine.
struct sonde_perf_attachment {
	/// CPU by CPU, the tracker, the samplers and the switcher; -1 where there is none.
	int *fds;
	bool is_of_thread;
};

/// What the kernel has counted for a sampler, with or without taking a sample.
struct sonde_perf_reading {
	int64_t count, enabled_ns, running_ns, lost;
};

struct sonde_perf_watch {
	struct sonde_perf_attributes attributes;
	struct sonde_perf_cpus cpus;
	SONDE_VECTOR(struct sonde_perf_attachment) attachments;
	SONDE_VECTOR(int) wakers;
	/// The BPF program that samplers run, or -1.
	int program_fd;
	/// Of the attachments that were closed.
	struct sonde_perf_reading retired[SONDE_PERF_MAX_SAMPLERS];
	/// The threads that have a tracker, their own or an inherited one.
	struct sonde_map followed;
	/// With several triggers: from a sampler's id to one more than its position.
	struct sonde_map trigger_of_id;
	/// A thread that started while we attached may have both an inherited sampler and its own.
	bool may_overlap;
	bool is_of_cpus, is_of_machine;
};

/// `watch` starts as all zeros, and is deinitialised after an error too.
SONDE_MUST_USE struct sonde_error *
sonde_perf_watch_open(struct sonde_perf_watch *watch, const struct sonde_engine_options *options);
// As in struct sonde_engine_type.
SONDE_MUST_USE struct sonde_error *sonde_perf_watch_task(struct sonde_perf_watch *watch,
							 int32_t pid, int32_t only_tid);
bool sonde_perf_watch_cpus(struct sonde_perf_watch *watch, const struct sonde_words *cgroups);
void sonde_perf_watch_set_sampling(struct sonde_perf_watch *watch, bool is_on);

/// The kernel has reported a new thread, which has what its parent hands down.
void sonde_perf_watch_note_start(struct sonde_perf_watch *watch, int32_t parent_tid, int32_t tid);
/// It visits the event of every thread on every CPU.
struct sonde_perf_reading sonde_perf_watch_read(const struct sonde_perf_watch *watch,
						size_t trigger);
/// Closes the events of threads that have ended with all that they started.
void sonde_perf_watch_retire(struct sonde_perf_watch *watch);
void sonde_perf_watch_deinit(struct sonde_perf_watch *watch);
