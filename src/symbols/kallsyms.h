// symbols/kallsyms.h: the kernel's list of its own symbols, its modules' and BPF programs'.
#pragma once
#include "base/error.h"
#include "symbols/symbol_table.h"

/// Fills and finishes `table`, with run-time addresses and with names that are kept in `names`.
/// `*ret_base` is as sonde_kernel_base() gives it. Hidden addresses are an error.
SONDE_MUST_USE struct sonde_error *sonde_kallsyms_read(const char *path, struct sonde_arena *names,
						       struct sonde_symbol_table *table,
						       uint64_t *ret_base);
