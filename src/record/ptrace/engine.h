// record/ptrace/engine.h: the engine for where perf events are denied. It traces every thread, and
// stops one for each sample.
#pragma once
#include "record/engine.h"

extern const struct sonde_engine_type sonde_ptrace_engine;

/// Says why a thread could not be seized, and what to do about it. `code` is an errno value, or
/// EBUSY if something else traces it.
const char *sonde_ptrace_refusal_advice(int code);
