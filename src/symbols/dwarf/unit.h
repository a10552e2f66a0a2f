// symbols/dwarf/unit.h: a file's DWARF sections, and the units that .debug_info divides into.
// We read DWARF 2 to 5 ourselves, so that only the sections, units and lines that samples touch
// are ever inflated or decoded.
#pragma once
#include "base/map.h"
#include "symbols/elf.h"
#include "symbols/ranges.h"

enum sonde_dwarf_section {
	SONDE_DEBUG_INFO,
	SONDE_DEBUG_ABBREV,
	SONDE_DEBUG_STR,
	SONDE_DEBUG_STR_OFFSETS,
	SONDE_DEBUG_LINE,
	SONDE_DEBUG_LINE_STR,
	SONDE_DEBUG_ADDR,
	SONDE_DEBUG_RANGES,
	SONDE_DEBUG_RNGLISTS,
	SONDE_DEBUG_SECTION_COUNT,
};

struct sonde_dwarf_unit {
	struct sonde_dwarf_file *file;
	/// Offsets in .debug_info.
	uint64_t start, root, end;
	uint64_t abbreviations_offset;
	uint8_t version, type, address_size, offset_size;
	/// What ties a skeleton to its split unit.
	uint64_t split_id;

	// From the root entry, once `has_root` is set.
	bool has_root, has_lines;
	uint16_t language;
	uint64_t base_svma, lines_offset, strings_base, addresses_base, range_lists_base;
	/// In DWARF 4, what the split unit's offsets in .debug_ranges count from.
	uint64_t split_ranges_base;
	/// The compiler's working folder, and the file of the split unit. "" if absent.
	const char *folder, *split_name;

	/// For a split unit, the one in the binary that has its addresses and lines.
	struct sonde_dwarf_unit *skeleton;
	// Made on first use. The file owns them.
	const struct sonde_dwarf_abbreviations *abbreviations;
	struct sonde_dwarf_lines *lines;
};

struct sonde_dwarf_file {
	const struct sonde_elf *elf;
	/// Its sections end in ".dwo".
	bool is_split;
	/// dwz's file of shared entries and strings, or NULL.
	struct sonde_dwarf_file *shared;
	/// Where the binary has code. Linkers point what they discarded elsewhere, mostly at 0.
	const struct sonde_ranges *code;
	bool is_damaged;
	/// Entries can share a range list, so a small file could ask for endless work.
	uint64_t ranges_read;
	struct {
		bool is_loaded;
		struct sonde_cursor bytes;
		struct sonde_buffer storage;
	} sections[SONDE_DEBUG_SECTION_COUNT];
	/// By offset. They never move.
	SONDE_VECTOR(struct sonde_dwarf_unit) units;
	SONDE_VECTOR(struct sonde_dwarf_abbreviations *) abbreviations;
	struct sonde_map abbreviations_by_offset;
};

/// Lists the units. `elf` and `code` must outlive the result.
struct sonde_dwarf_file *sonde_dwarf_file_create(const struct sonde_elf *elf, bool is_split,
						 const struct sonde_ranges *code);
void sonde_dwarf_file_destroy(struct sonde_dwarf_file *file);

/// A section from `offset` on. A failed cursor if it is absent or shorter.
struct sonde_cursor sonde_dwarf_bytes(struct sonde_dwarf_file *file,
				      enum sonde_dwarf_section section, uint64_t offset);
/// The unit that holds an offset of .debug_info, or NULL.
struct sonde_dwarf_unit *sonde_dwarf_unit_at(struct sonde_dwarf_file *file, uint64_t offset);
/// Consumes a length of 32 or 64 bits and what it covers. `*ret_offset_size` is 4 or 8.
struct sonde_cursor sonde_dwarf_take_record(struct sonde_cursor *in, uint8_t *ret_offset_size);
