// symbols/dwarf/addresses.h: the code that an entry covers.
#pragma once
#include "symbols/dwarf/entry.h"

/// 0 if the entry has no such address.
uint64_t sonde_dwarf_low_pc(const struct sonde_dwarf_entry *entry);
/// Adds the entry's ranges with `value`, except those of code that the linker discarded.
void sonde_dwarf_add_ranges(const struct sonde_dwarf_entry *entry, uint32_t value,
			    struct sonde_ranges *ranges);
