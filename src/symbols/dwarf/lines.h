// symbols/dwarf/lines.h: a unit's table of source files and lines.
#pragma once
#include "base/strings.h"
#include "symbols/dwarf/unit.h"

/// `file` is "" if unknown. A `line` or `column` of 0 is unknown.
struct sonde_dwarf_position {
	const char *file;
	uint32_t line, column;
};

/// The path of the unit's file with this number, or "". It is kept in `texts`, which must be the
/// same pool in every call.
const char *sonde_dwarf_file_path(struct sonde_dwarf_unit *unit, uint64_t number,
				  struct sonde_strings *texts);
struct sonde_dwarf_position sonde_dwarf_position_at(struct sonde_dwarf_unit *unit, uint64_t svma,
						    struct sonde_strings *texts);
/// Accepts NULL.
void sonde_dwarf_lines_destroy(struct sonde_dwarf_lines *lines);
