// record/perf/tripwire.h: a clock on one thread that signals it after a period of CPU time, and
// then waits to be set again. It fires only in user mode, so it breaks into no system call, and at
// most one signal is ever on its way.
#pragma once
#include "base/macros.h"
#include <linux/perf_event.h>
#include <signal.h>
#include <stdatomic.h>

struct sonde_tripwire {
	int fd;
	/// NULL if it is not open. The page after this one says when and where it fired.
	const struct perf_event_mmap_page *control;
	/// How far the kernel had written when it was last set.
	_Atomic uint64_t set_at;
};

struct sonde_trip {
	uint64_t pc;
	/// 0 if it has not fired since it was set.
	int64_t time_ns;
	int32_t cpu;
};

/// It is not set yet. Returns 0 or an errno value.
int sonde_tripwire_open(int32_t tid, int signal, int64_t period_ns, struct sonde_tripwire *ret);
void sonde_tripwire_set(struct sonde_tripwire *wire);
void sonde_tripwire_disarm(const struct sonde_tripwire *wire);
/// Any thread may ask.
struct sonde_trip sonde_tripwire_trip(const struct sonde_tripwire *wire);
bool sonde_tripwire_has_sent(const struct sonde_tripwire *wire, const siginfo_t *info);
void sonde_tripwire_close(struct sonde_tripwire *wire);
