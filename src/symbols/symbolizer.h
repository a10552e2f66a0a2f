// symbols/symbolizer.h: from an address in one module to its function, line and inlined frames.
// Missing or damaged information is no error: the address gets fewer details or no name, and
// never a wrong one. A symbolizer is for one thread at a time, and loads what it needs lazily.
#pragma once
#include "symbols/debug_file.h"

/// Texts are never NULL, are "" if unknown, and last as long as the symbolizer.
struct sonde_symbol {
	/// As in struct sonde_function.
	const char *name, *system_name, *declared_file;
	uint32_t declared_line;
	/// As in struct sonde_frame.
	const char *file;
	uint32_t line, column;
};

/// The real function first, then each one that is inlined into the one before.
struct sonde_symbol_chain {
	const struct sonde_symbol *items;
	size_t count;
};

struct sonde_symbolizer;

/// `elf` must outlive the symbolizer; `path` and `search` are copied.
struct sonde_symbolizer *sonde_symbolizer_for_elf(const struct sonde_elf *elf, const char *path,
						  const struct sonde_debug_search *search);
/// For a build whose binary is not at hand. `image_start` is as sonde_elf_image_start() gives it.
struct sonde_symbolizer *sonde_symbolizer_for_breakpad(const char *path, const char *build_id,
						       uint64_t image_start);
/// For a file like /proc/kallsyms. Addresses count from sonde_kernel_base(), and may wrap.
struct sonde_symbolizer *sonde_symbolizer_for_kernel(const char *kallsyms_path);
void sonde_symbolizer_destroy(struct sonde_symbolizer *symbolizer);
SONDE_DEFINE_AUTO(sonde_symbolizer)

/// An empty chain if the address has no name. The array is valid until the next call.
struct sonde_symbol_chain sonde_symbolizer_resolve(struct sonde_symbolizer *symbolizer,
						   uint64_t svma);

/// `end` is not included.
struct sonde_extent {
	uint64_t start, end;
};

/// The bounds of the innermost symbol at the address, for an ELF file. All zeros if there is none.
struct sonde_extent sonde_symbolizer_extent(struct sonde_symbolizer *symbolizer, uint64_t svma);
/// Why some addresses had no name, for struct sonde_module's `problem`. NULL if none is known.
const char *sonde_symbolizer_problem(const struct sonde_symbolizer *symbolizer);

/// The address of the kernel's first instruction, or 0 if addresses are hidden. It reads only the
/// start of the file.
uint64_t sonde_kernel_base(const char *kallsyms_path);
