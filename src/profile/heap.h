// profile/heap.h: the names under which a profile holds a program's use of memory.
#pragma once

#define SONDE_METRIC_ALLOCATED "allocated"
#define SONDE_METRIC_ALLOCATIONS "allocations"
/// What was live when the process's live bytes were highest.
#define SONDE_METRIC_PEAK "peak"
/// What was still live when the process or the recording ended.
#define SONDE_METRIC_LEAKED "leaked"

/// A process's live bytes.
#define SONDE_COUNTER_HEAP "Live heap"
/// The module of the code that sonde puts into targets.
#define SONDE_HEAP_SAMPLER_NAME "[sonde-heap]"
