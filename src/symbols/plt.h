// symbols/plt.h: names for the stubs through which a file calls functions of other files.
#pragma once
#include "symbols/elf.h"
#include "symbols/symbol_table.h"

struct sonde_plt_target {
	/// The position of a dynamic symbol, or 0 and the address of an ifunc's resolver.
	uint32_t symbol;
	uint64_t resolver_svma;
};

/// Set `elf`, which must outlive it, and leave the rest zero.
struct sonde_plt {
	const struct sonde_elf *elf;
	bool has_slots;
	/// From a pointer's address to one more than its position in `targets`.
	struct sonde_map slots;
	SONDE_VECTOR(struct sonde_plt_target) targets;
};

/// The symbol that the stub at `svma` jumps to, or size 0. `symbols` has the file's own ifuncs.
struct sonde_string sonde_plt_target_at(struct sonde_plt *plt,
					const struct sonde_symbol_table *symbols, uint64_t svma);
void sonde_plt_deinit(struct sonde_plt *plt);
