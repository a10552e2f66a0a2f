// record/placement.h: keeps the recorder off the CPUs that its targets run on. The scheduler often
// wakes a thread where it last ran, and there preempts a target although another CPU is idle.
#pragma once
#include "record/event.h"

/// Moves the calling thread if the events from byte `offset` on have samples of its CPU, and there
/// is one of which they have none. Its affinity stays as it was.
void sonde_leave_sampled_cpus(const struct sonde_buffer *events, size_t offset);
