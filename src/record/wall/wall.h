// record/wall/wall.h: turns the events that --wall adds into entries of the ledger.
#pragma once
#include "record/event.h"
#include "record/wall/causes.h"
#include "record/wall/ledger.h"

/// Set `tasks` and start the ledger; leave the rest zero.
struct sonde_wall {
	struct sonde_tasks *tasks;
	struct sonde_ledger ledger;
	struct sonde_kernel_causes causes;
	/// From a waker's tid to its title, a string.
	struct sonde_map waker_titles;
	/// Between a pause and its end, what is still in the rings opens no account.
	bool is_paused;
};

/// Call it for every event, before the tasks learn of it.
void sonde_wall_apply(struct sonde_wall *wall, const struct sonde_event *event);
/// Gives a sample of the clock its wall time.
void sonde_wall_weigh(struct sonde_wall *wall, struct sonde_sample *sample, int64_t cpu_ns);
/// Whether the stack of a SONDE_EVENT_SWITCH_STACK or SONDE_EVENT_BLOCKED_STACK is true and of use.
bool sonde_wall_wants_stack(struct sonde_wall *wall, const struct sonde_sample_event *event);
/// `unwound` has the thread, stack and unwind error of such an event.
void sonde_wall_note_stack(struct sonde_wall *wall, const struct sonde_sample_event *event,
			   const struct sonde_sample *unwound);
void sonde_wall_deinit(struct sonde_wall *wall);
