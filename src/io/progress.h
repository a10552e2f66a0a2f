// io/progress.h: how long reads and writes say how far they are.
#pragma once
#include <stdint.h>

/// All zeros shows nothing. It is called on the thread that reads or writes.
struct sonde_progress {
	/// Counts bytes as they are stored. `total` is 0 if it is unknown.
	void (*show)(void *context, uint64_t done, uint64_t total);
	void *context;
};
