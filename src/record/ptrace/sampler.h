// record/ptrace/sampler.h: decides which traced threads to stop, and what a stop stands for.
//
// Only a thread that is running is stopped, and only once it may have used a period of CPU time. At
// the stop the scheduler's count is exact, and the stack gets one sample for each whole period in
// it. Under --wall the same counts give the switches: their sums are exact, their times within a
// tick.
#pragma once
#include "record/ptrace/tracees.h"

/// How often to look.
int64_t sonde_sampler_tick_ns(const struct sonde_engine_options *options);
/// Counts the thread's time from now on.
void sonde_sampler_meet(struct sonde_tracees *tracees, struct sonde_tracee *tracee);
/// Counts what it has used since the last call.
void sonde_sampler_settle(struct sonde_tracees *tracees, struct sonde_tracee *tracee,
			  int64_t now_ns);
/// Asks those threads to stop whose sample is due. Returns how many.
size_t sonde_sampler_look_around(struct sonde_tracees *tracees);
/// For the stop that was asked for. It lets the thread go on.
void sonde_sampler_take(struct sonde_tracees *tracees, struct sonde_tracee *tracee);
/// For SONDE_STOP_CALL. It lets the thread go on.
void sonde_sampler_follow_call(struct sonde_tracees *tracees, struct sonde_tracee *tracee);
