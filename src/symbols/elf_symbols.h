// symbols/elf_symbols.h: an ELF file's symbol tables.
#pragma once
#include "symbols/elf.h"
#include "symbols/symbol_table.h"

/// Adds the code symbols of .symtab and of the dynamic table. `elf` must outlive `table`.
void sonde_elf_add_symbols(const struct sonde_elf *elf, struct sonde_symbol_table *table);
/// The name of an entry of the dynamic table, or "". It points into the file.
const char *sonde_elf_dynamic_symbol_name(const struct sonde_elf *elf, uint32_t index);
/// The small file of symbols that .gnu_debugdata holds, or NULL. The caller owns it.
struct sonde_elf *sonde_elf_open_mini_debug_info(const struct sonde_elf *elf);
