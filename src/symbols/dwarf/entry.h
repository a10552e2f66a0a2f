// symbols/dwarf/entry.h: the entries of a unit, and the values of their attributes.
#pragma once
#include "symbols/dwarf/abbreviations.h"

struct sonde_dwarf_value {
	/// A DW_FORM_ value, or 0 if the attribute is absent.
	uint16_t form;
	/// For a string in place, its offset in the section.
	uint64_t number;
};

struct sonde_dwarf_entry {
	struct sonde_dwarf_unit *unit;
	uint64_t offset;
	/// 0 at the end of a list of children.
	uint16_t tag;
	bool has_children;
	/// Bit i says whether values[i] is set.
	uint32_t present;
	struct sonde_dwarf_value values[SONDE_DWARF_FIELD_COUNT];
};

/// Where an entry is. `unit` is NULL for none.
struct sonde_dwarf_place {
	struct sonde_dwarf_unit *unit;
	uint64_t offset;
};

/// Visits an entry and then all below it, in the order of the file.
struct sonde_dwarf_walk {
	struct sonde_cursor in;
	struct sonde_dwarf_entry entry;
	/// How many visited entries enclose `entry`, and the next one.
	size_t depth, next_depth;
};

/// Reads the entry at `place` into `walk->entry`. False if it is missing or damaged.
bool sonde_dwarf_walk_start(struct sonde_dwarf_walk *walk, struct sonde_dwarf_place place);
/// False after the last entry, or at damage.
bool sonde_dwarf_walk_next(struct sonde_dwarf_walk *walk);
/// Makes the walk leave out the entries below the current one.
void sonde_dwarf_walk_skip_children(struct sonde_dwarf_walk *walk);

/// Reads the root entry, and sets the unit's fields from it.
bool sonde_dwarf_read_root(struct sonde_dwarf_unit *unit, struct sonde_dwarf_entry *ret);
/// An unknown form fails the cursor.
struct sonde_dwarf_value sonde_dwarf_read_value(const struct sonde_dwarf_unit *unit,
						struct sonde_cursor *in, uint16_t form);
/// "" if the value is no readable string. `home` is the section that it was read from.
const char *sonde_dwarf_value_text(const struct sonde_dwarf_unit *unit,
				   enum sonde_dwarf_section home, struct sonde_dwarf_value value);

static inline struct sonde_dwarf_value sonde_dwarf_get(const struct sonde_dwarf_entry *entry,
						       enum sonde_dwarf_field field)
{
	return entry->present >> field & 1 ? entry->values[field] : (struct sonde_dwarf_value){ 0 };
}

static inline const char *sonde_dwarf_text(const struct sonde_dwarf_entry *entry,
					   enum sonde_dwarf_field field)
{
	return sonde_dwarf_value_text(entry->unit, SONDE_DEBUG_INFO, sonde_dwarf_get(entry, field));
}

/// The entry that an attribute refers to.
struct sonde_dwarf_place sonde_dwarf_follow(const struct sonde_dwarf_entry *entry,
					    enum sonde_dwarf_field field);
