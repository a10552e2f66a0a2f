// record/engine.h: a way to get threads' registers and stacks. An engine is one folder and one row
// in engine.c. It only reports events; unwinding and all else is common to them.
#pragma once
#include "base/error.h"
#include "record/event.h"
#include <poll.h>

struct sonde_engine_options {
	/// Processes with all their threads. What they start later is followed too.
	const int32_t *pids;
	size_t pid_count;
	/// The one process waits to exec, and sampling starts when it does.
	bool starts_at_exec;
	/// The CPU time between a thread's samples.
	int64_t period_ns;
	struct sonde_notices notices;
};

/// What a managed runtime needs of one process's samples.
struct sonde_engine_wish {
	int32_t pid;
	/// Stop a thread for each sample, so that its memory holds still while it is read.
	bool wants_stops;
	/// Memory to copy with each sample, as further blocks of its event.
	const struct sonde_event_block *blocks;
	size_t block_count;
};

/// Starts each engine's own struct.
struct sonde_engine {
	const struct sonde_engine_type *type;
	/// Descriptors that become readable when a drain is due.
	SONDE_VECTOR(int) fds;
	/// How often to drain while events come. That spares the target the cost of waking us.
	int64_t drain_interval_ns;
};

struct sonde_engine_type {
	/// As in --engine.
	const char *name;
	/// From here on it reports what the targets map and start, but no samples yet.
	struct sonde_error *(*open)(const struct sonde_engine_options *options,
				    struct sonde_engine **ret);
	void (*set_sampling)(struct sonde_engine *engine, bool is_on);
	/// Appends every event that happened before the call, in any order, and never blocks.
	/// Samples that would take the buffer past `limit` are counted as lost instead.
	void (*drain)(struct sonde_engine *engine, struct sonde_buffer *events, size_t limit);
	/// Appends a loss event for each cause. Until the last call it is quick, and may lag
	/// behind.
	void (*count_losses)(struct sonde_engine *engine, struct sonde_buffer *events,
			     bool is_last);
	/// NULL if the engine grants no wishes. False if it cannot grant this one.
	bool (*grant)(struct sonde_engine *engine, const struct sonde_engine_wish *wish);
	void (*destroy)(struct sonde_engine *engine);
};

/// "auto", then each engine's name. NULL ends the list.
extern const char *const sonde_engine_choices[];

/// `name` is one of the choices. "auto" takes the first engine that is allowed.
SONDE_MUST_USE struct sonde_error *sonde_engine_open(const char *name,
						     const struct sonde_engine_options *options,
						     struct sonde_engine **ret);
void sonde_engine_destroy(struct sonde_engine *engine);
SONDE_DEFINE_AUTO(sonde_engine)
