// record/perf/engine.h: sampling through perf events, with the kernel's copy of the stack.
#pragma once
#include "record/engine.h"

extern const struct sonde_engine_type sonde_perf_engine;

// For the bpf engine, which is built on this one.

/// Has the samplers that are opened from now on run a BPF program in place of the kernel's copy.
void sonde_perf_use_program(struct sonde_engine *engine, int program_fd);
/// Counts a sample that the program took, and says whether to
/// keep it. If so it sets the sample's kind, trigger, weight and arch. The weight starts as the
/// period that the kernel gave.
bool sonde_perf_admit_sample(struct sonde_engine *engine, uint64_t event_id, bool has_room,
			     struct sonde_sample_event *sample);
