// symbols/dwarf/index.h: from an address to its functions and lines, by a file's DWARF.
#pragma once
#include "symbols/debug_file.h"
#include "symbols/dwarf/function.h"
#include "symbols/dwarf/lines.h"

struct sonde_dwarf_index;

/// All that these point at must outlive the index.
struct sonde_dwarf_source {
	/// The file with the DWARF, which may be the binary itself.
	const struct sonde_elf *elf;
	const char *path, *binary_path;
	const struct sonde_debug_search *search;
	/// Keeps the texts of all answers.
	struct sonde_strings *texts;
};

bool sonde_has_dwarf(const struct sonde_elf *elf);
struct sonde_dwarf_index *sonde_dwarf_index_create(struct sonde_dwarf_source source);
/// Accepts NULL.
void sonde_dwarf_index_destroy(struct sonde_dwarf_index *index);

struct sonde_dwarf_frame {
	struct sonde_dwarf_function function;
	struct sonde_dwarf_position position;
};

/// The real function, then each one that is inlined into the one before; returns their number.
/// Code with lines but no function has one nameless frame. The array lasts until the next call.
size_t sonde_dwarf_index_find(struct sonde_dwarf_index *index, uint64_t svma,
			      const struct sonde_dwarf_frame **ret);
/// What was found damaged or missing so far, or NULL.
const char *sonde_dwarf_index_problem(const struct sonde_dwarf_index *index);
