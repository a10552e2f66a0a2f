// unwind/cfi.h: DWARF call frame information, from .eh_frame or .debug_frame.
// Nothing is built ahead: a rule is worked out when asked for, and the caller caches it.
#pragma once
#include "symbols/elf.h"
#include "unwind/rule.h"

struct sonde_cfi;

/// NULL if the file has no such table. `elf` must outlive the result and the rules from it.
struct sonde_cfi *sonde_cfi_open_eh_frame(const struct sonde_elf *elf);
struct sonde_cfi *sonde_cfi_open_debug_frame(const struct sonde_elf *elf);
void sonde_cfi_destroy(struct sonde_cfi *cfi);
SONDE_DEFINE_AUTO(sonde_cfi)

/// One function's entry, with what it shares with others.
struct sonde_fde {
	uint64_t start_svma, size;
	struct sonde_cursor initial_instructions, instructions;
	uint64_t code_alignment, return_register;
	int64_t data_alignment;
	bool is_signal_frame;
};

/// False if no intact entry covers `svma`.
bool sonde_cfi_find(const struct sonde_cfi *cfi, uint64_t svma, struct sonde_fde *ret);
/// Runs the entry's instructions up to `svma`. False if they are damaged or unknown.
bool sonde_fde_rule(const struct sonde_fde *fde, uint64_t svma, struct sonde_rule *ret);
