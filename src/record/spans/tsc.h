// record/spans/tsc.h: turns the CPU's time-stamp counter into the monotonic clock, to within about
// a microsecond. A reading keeps its time however late it is converted, so spans nest as they did.
#pragma once
#include "base/vector.h"

struct sonde_tsc_line {
	/// It holds from this reading on.
	uint64_t from_ticks;
	/// A point that it passes through.
	uint64_t ticks;
	int64_t ns;
	double ns_per_tick;
};

/// All zeros is one that has not started.
struct sonde_tsc {
	SONDE_VECTOR(struct sonde_tsc_line) lines;
	uint64_t updated_ticks;
};

/// Compares the clocks. Call it once at the start, and then before converting any newer readings.
void sonde_tsc_update(struct sonde_tsc *tsc);
/// Any value is safe.
int64_t sonde_tsc_to_ns(const struct sonde_tsc *tsc, uint64_t ticks);
void sonde_tsc_deinit(struct sonde_tsc *tsc);
