// record/spans/door.h: a socket at which new processes leave their span files, so that they need
// not outlive the moment. Nothing is taken from a process until the engine has shown it to be a
// target.
#pragma once
#include "base/vector.h"

struct sonde_door {
	/// What processes are told; 0 if there is no socket.
	uint64_t number;
	int fd;
	SONDE_VECTOR(struct sonde_door_caller {
		int fd;
		int32_t pid;
		int64_t arrival_ns;
	}) callers;
};

struct sonde_door sonde_door_open(void);
/// A descriptor that this process left, which the caller closes, or -1 if there are no more.
int sonde_door_take(struct sonde_door *door, int32_t pid);
/// Hangs up on those who have waited long, and so are no targets.
void sonde_door_sweep(struct sonde_door *door);
void sonde_door_deinit(struct sonde_door *door);
