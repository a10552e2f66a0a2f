// record/tracepoints.h: the numbers of the kernel's tracepoints.
#pragma once
#include "base/error.h"

/// `name` is such as "sched:sched_switch". The error lists what there is instead.
SONDE_MUST_USE struct sonde_error *sonde_tracepoint_find(const char *name, uint64_t *ret);
/// Where a field, such as "pid_t pid", lies in the tracepoint's data; 0 if it has none.
size_t sonde_tracepoint_field_offset(const char *name, const char *declaration);
