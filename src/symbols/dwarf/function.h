// symbols/dwarf/function.h: a function's name and declaration.
#pragma once
#include "base/strings.h"
#include "symbols/dwarf/entry.h"

/// Texts are "" if unknown.
struct sonde_dwarf_function {
	/// With its namespaces and classes if there is no `linkage_name`, and else bare.
	const char *name;
	const char *linkage_name, *file;
	uint32_t line;
	bool is_external;
};

/// Gathers what the entry, and those that it is an instance or the definition of, say. So the
/// answer is the same for every copy of a function. Texts are kept in `texts`.
struct sonde_dwarf_function sonde_dwarf_describe(struct sonde_dwarf_place place,
						 struct sonde_strings *texts);
