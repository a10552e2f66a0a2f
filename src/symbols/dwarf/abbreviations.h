// symbols/dwarf/abbreviations.h: the tables that say how a unit's entries are laid out.
#pragma once
#include "symbols/dwarf/unit.h"

/// The attributes that we read. Those that mean the same share a field.
enum sonde_dwarf_field {
	SONDE_DWARF_IGNORED,
	SONDE_DWARF_SIBLING,
	SONDE_DWARF_NAME,
	SONDE_DWARF_LINKAGE_NAME,
	SONDE_DWARF_IS_EXTERNAL,
	SONDE_DWARF_LOW_PC,
	SONDE_DWARF_HIGH_PC,
	SONDE_DWARF_RANGES,
	/// The entry that this one is an instance, or the definition, of.
	SONDE_DWARF_ORIGIN,
	SONDE_DWARF_DECL_FILE,
	SONDE_DWARF_DECL_LINE,
	SONDE_DWARF_CALL_FILE,
	SONDE_DWARF_CALL_LINE,
	SONDE_DWARF_CALL_COLUMN,
	SONDE_DWARF_LANGUAGE,
	SONDE_DWARF_FOLDER,
	SONDE_DWARF_LINES,
	SONDE_DWARF_STRINGS_BASE,
	SONDE_DWARF_ADDRESSES_BASE,
	SONDE_DWARF_RANGE_LISTS_BASE,
	SONDE_DWARF_SPLIT_RANGES_BASE,
	SONDE_DWARF_SPLIT_NAME,
	SONDE_DWARF_SPLIT_ID,
	SONDE_DWARF_FIELD_COUNT,
};

struct sonde_dwarf_attribute {
	uint16_t field, form;
	/// For DW_FORM_implicit_const.
	uint32_t constant;
};

struct sonde_dwarf_abbreviation {
	uint64_t code;
	uint32_t first_attribute;
	uint16_t attribute_count, tag;
	bool has_children;
};

struct sonde_dwarf_abbreviations {
	/// By code.
	SONDE_VECTOR(struct sonde_dwarf_abbreviation) list;
	SONDE_VECTOR(struct sonde_dwarf_attribute) attributes;
};

/// The unit's table, read on first use. It ends early where it is damaged.
const struct sonde_dwarf_abbreviations *sonde_dwarf_abbreviations_of(struct sonde_dwarf_unit *unit);
/// A table with just one code of the unit's, which spares memory. The caller owns it.
struct sonde_dwarf_abbreviations *sonde_dwarf_abbreviations_pick(struct sonde_dwarf_unit *unit,
								 uint64_t code);
void sonde_dwarf_abbreviations_destroy(struct sonde_dwarf_abbreviations *table);
SONDE_DEFINE_AUTO(sonde_dwarf_abbreviations)

/// NULL if the code is unknown.
static inline const struct sonde_dwarf_abbreviation *
sonde_dwarf_abbreviations_find(const struct sonde_dwarf_abbreviations *table, uint64_t code)
{
	// Compilers number them from 1 without gaps.
	if (SONDE_LIKELY(code - 1 < table->list.count && table->list.items[code - 1].code == code))
		return &table->list.items[code - 1];
	size_t count = sonde_vector_count_up_to(&table->list, code, code);
	return count > 0 && table->list.items[count - 1].code == code
		       ? &table->list.items[count - 1]
		       : NULL;
}
