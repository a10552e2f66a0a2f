// symbols/go_layout.h: finds the parts of a Go program's function table ("pclntab").
#pragma once
#include "symbols/elf.h"

struct sonde_go_layout {
	/// Go 1.20 added each function's first line, and changed the records of inlined calls.
	bool has_start_lines;
	/// The unit of address steps.
	uint8_t instruction_size;
	uint32_t function_count;
	/// What functions' entries count from.
	uint64_t text_svma;
	struct sonde_cursor names, unit_files, file_names, value_tables, functions;
	/// What the offsets of inlining trees count from. Empty if it was not found.
	struct sonde_cursor function_data;
};

/// False if the file has no table of Go 1.18 or later.
bool sonde_go_layout_find(const struct sonde_elf *elf, struct sonde_go_layout *ret);
