// record/child.h: a launched command. It is held before its exec until the engine is ready, and
// starts with the signals, limits and priority that sonde itself was given.
#pragma once
#include "base/error.h"
#include <signal.h>

/// As env and the shells have them.
enum { SONDE_STATUS_CANNOT_RUN = 126, SONDE_STATUS_NOT_FOUND = 127, SONDE_STATUS_SIGNAL = 128 };

struct sonde_child {
	/// 0 if there is none.
	pid_t pid;
	const char *program;
	/// Open while it is held.
	int gate_fd;
	bool is_held, has_ended;
	/// Once it has ended: its exit status, or SONDE_STATUS_SIGNAL plus the signal.
	int status;
};

/// Call it before changing anything that a child inherits. NULL ends `command`.
SONDE_MUST_USE struct sonde_error *
sonde_child_spawn(const char *const *command, bool is_kept_off_terminal, struct sonde_child *ret);
/// Lets it exec. If that fails it has ended, with the status that says why.
SONDE_MUST_USE struct sonde_error *sonde_child_release(struct sonde_child *child);
/// Whether it has ended. It does not wait.
bool sonde_child_poll(struct sonde_child *child);
/// A child that is still held ends without running anything. Any other is left alone.
void sonde_child_deinit(struct sonde_child *child);
