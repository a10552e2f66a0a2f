// symbols/go_table.h: the function table that every Go program keeps, stripped or not.
#pragma once
#include "symbols/elf.h"

struct sonde_go_table;

/// NULL if the file has no table that we can read. It is quick for files that are not Go's.
/// `elf` must outlive the table, which is for one thread at a time.
struct sonde_go_table *sonde_go_table_open(const struct sonde_elf *elf);
void sonde_go_table_destroy(struct sonde_go_table *table);
SONDE_DEFINE_AUTO(sonde_go_table)

struct sonde_go_frame {
	uint64_t function_svma;
	/// How far the stack pointer is below its value at the function's entry.
	uint64_t sp_delta;
	/// The function is the first of its goroutine or thread.
	bool is_outermost;
	/// The function sets the stack pointer freely, so `sp_delta` may not lead to its caller.
	bool switches_stack;
	/// The runtime makes up calls to it, so its return address is the interrupted instruction.
	bool is_injected;
};

/// False if `svma` is not in a Go function with a known frame size.
bool sonde_go_table_frame(struct sonde_go_table *table, uint64_t svma, struct sonde_go_frame *ret);

/// Texts point into the file, and are "" if unknown.
struct sonde_go_call {
	const char *function, *file;
	uint32_t line, declared_line;
};

/// The real function at `svma`, then each one that is inlined into the one before. Returns their
/// number, which is 0 outside Go's code. The array is valid until the next call.
size_t sonde_go_table_calls(struct sonde_go_table *table, uint64_t svma,
			    const struct sonde_go_call **ret);
