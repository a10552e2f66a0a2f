#include "profile/states.h"

const struct sonde_state_names sonde_states[SONDE_STATE_COUNT] = {
	[SONDE_STATE_RUNNING] = { "running", "Running", SONDE_UNSAMPLED_NAME },
	[SONDE_STATE_RUNNABLE] = { "runnable", "Waiting for a CPU", "[waiting for a CPU]" },
	[SONDE_STATE_BLOCKED] = { "blocked", "Blocked", "[blocked]" },
	[SONDE_STATE_LOCK] = { "lock", "Blocked on a lock", "[blocked on a lock]" },
	[SONDE_STATE_IO] = { "io", "Blocked on I/O", "[blocked on I/O]" },
	[SONDE_STATE_SLEEP] = { "sleep", "Sleeping", "[sleeping]" },
};
