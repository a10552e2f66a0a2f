// symbols/symbol_table.h: the linker's names for code, by address. All zeros is an empty table.
// Add symbols, finish the table, then search it.
#pragma once
#include "base/map.h"
#include "base/strings.h"
#include "symbols/ranges.h"

/// Among names for the same code, a higher standing wins.
enum sonde_symbol_standing {
	SONDE_SYMBOL_LOCAL,
	/// Exported only for programs that were linked long ago.
	SONDE_SYMBOL_OLD_VERSION,
	SONDE_SYMBOL_EXPORTED,
};

struct sonde_table_symbol {
	/// Ends at a NUL, at the "@" of a version, or after `max_size` bytes.
	const char *text;
	uint32_t max_size;
	uint8_t standing;
};

struct sonde_symbol_table {
	/// Values are positions in `symbols`.
	struct sonde_ranges ranges;
	SONDE_VECTOR(struct sonde_table_symbol) symbols;
	/// From the hash of an internal alias to one more than the preferred symbol's position.
	struct sonde_map aliases;
};

/// The text must outlive the table. A symbol of size 0 names its own address and no other.
void sonde_symbol_table_add(struct sonde_symbol_table *table, uint64_t start, uint64_t size,
			    struct sonde_table_symbol symbol);
void sonde_symbol_table_finish(struct sonde_symbol_table *table);
/// The best name of the innermost symbol at the address, or size 0. It need not end in a NUL.
struct sonde_string sonde_symbol_table_find(const struct sonde_symbol_table *table,
					    uint64_t address);
/// "malloc" for "__libc_malloc", if both name the same code. Otherwise `name` itself.
struct sonde_string sonde_symbol_table_prefer(const struct sonde_symbol_table *table,
					      struct sonde_string name);
void sonde_symbol_table_deinit(struct sonde_symbol_table *table);
