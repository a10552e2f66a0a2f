// record/perf/engine.h: sampling through perf events, with the kernel's copy of the stack.
#pragma once
#include "record/engine.h"

extern const struct sonde_engine_type sonde_perf_engine;
