// record/control.h: what ends a recording: a signal, a line of input, or the targets' own end.
// It takes over SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGCHLD for the rest of the process's life.
#pragma once
#include "base/vector.h"
#include "record/child.h"

struct sonde_control {
	/// The targets. A launched child is the only one.
	SONDE_VECTOR(int32_t) pids;
	struct sonde_child child;
	/// Each becomes readable when its handler below is due. -1 if it is not watched.
	int signal_fd, line_fd;
	bool is_asked_to_stop;
};

/// Call it after the child is spawned, and before any thread starts.
SONDE_MUST_USE struct sonde_error *sonde_control_take_signals(struct sonde_control *control);
/// Blocks until a signal comes.
void sonde_control_handle_signal(struct sonde_control *control);
void sonde_control_handle_line(struct sonde_control *control);
/// For attached targets it reads /proc.
bool sonde_control_is_any_target_running(struct sonde_control *control);
void sonde_control_deinit(struct sonde_control *control);
