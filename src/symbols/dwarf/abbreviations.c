#include "symbols/dwarf/abbreviations.h"
#include <dwarf.h>

/// Some attributes take no bytes, so without a limit a short entry could take long to read.
enum { MAX_ATTRIBUTES = 128 };

static const uint8_t standard_fields[] = {
	[DW_AT_sibling] = SONDE_DWARF_SIBLING,
	[DW_AT_name] = SONDE_DWARF_NAME,
	[DW_AT_linkage_name] = SONDE_DWARF_LINKAGE_NAME,
	[DW_AT_external] = SONDE_DWARF_IS_EXTERNAL,
	[DW_AT_low_pc] = SONDE_DWARF_LOW_PC,
	[DW_AT_high_pc] = SONDE_DWARF_HIGH_PC,
	[DW_AT_ranges] = SONDE_DWARF_RANGES,
	[DW_AT_abstract_origin] = SONDE_DWARF_ORIGIN,
	[DW_AT_specification] = SONDE_DWARF_ORIGIN,
	[DW_AT_decl_file] = SONDE_DWARF_DECL_FILE,
	[DW_AT_decl_line] = SONDE_DWARF_DECL_LINE,
	[DW_AT_call_file] = SONDE_DWARF_CALL_FILE,
	[DW_AT_call_line] = SONDE_DWARF_CALL_LINE,
	[DW_AT_call_column] = SONDE_DWARF_CALL_COLUMN,
	[DW_AT_language] = SONDE_DWARF_LANGUAGE,
	[DW_AT_comp_dir] = SONDE_DWARF_FOLDER,
	[DW_AT_stmt_list] = SONDE_DWARF_LINES,
	[DW_AT_str_offsets_base] = SONDE_DWARF_STRINGS_BASE,
	[DW_AT_addr_base] = SONDE_DWARF_ADDRESSES_BASE,
	[DW_AT_rnglists_base] = SONDE_DWARF_RANGE_LISTS_BASE,
	[DW_AT_dwo_name] = SONDE_DWARF_SPLIT_NAME,
};

static enum sonde_dwarf_field field_of(uint64_t attribute)
{
	if (attribute < SONDE_COUNT(standard_fields))
		return standard_fields[attribute];
	switch (attribute) {
	case DW_AT_MIPS_linkage_name:
		return SONDE_DWARF_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return SONDE_DWARF_ADDRESSES_BASE;
	case DW_AT_GNU_ranges_base:
		return SONDE_DWARF_SPLIT_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return SONDE_DWARF_SPLIT_NAME;
	case DW_AT_GNU_dwo_id:
		return SONDE_DWARF_SPLIT_ID;
	default:
		return SONDE_DWARF_IGNORED;
	}
}

/// Reads what follows the code, and adds it to `table` unless that is NULL.
static inline bool read_abbreviation(struct sonde_cursor *in, uint64_t code,
				     struct sonde_dwarf_abbreviations *table)
{
	struct sonde_dwarf_abbreviation abbreviation = {
		.code = code,
		.first_attribute = table ? (uint32_t)table->attributes.count : 0,
		.tag = (uint16_t)sonde_cursor_varint(in),
	};
	abbreviation.has_children = sonde_cursor_u8(in);
	for (;;) {
		uint64_t name = sonde_cursor_varint(in), form = sonde_cursor_varint(in);
		if (name == 0 && form == 0)
			break;
		int64_t constant = form == DW_FORM_implicit_const ? sonde_cursor_sleb(in) : 0;
		if (++abbreviation.attribute_count > MAX_ATTRIBUTES)
			return false;
		if (table)
			sonde_vector_push(&table->attributes,
					  (struct sonde_dwarf_attribute){ field_of(name),
									  (uint16_t)form,
									  (uint32_t)constant });
	}
	if (table && !in->failed)
		sonde_vector_push(&table->list, abbreviation);
	return !in->failed;
}

static int compare_codes(const void *left, const void *right)
{
	const struct sonde_dwarf_abbreviation *a = left, *b = right;
	return SONDE_COMPARE(a->code, b->code);
}

const struct sonde_dwarf_abbreviations *sonde_dwarf_abbreviations_of(struct sonde_dwarf_unit *unit)
{
	if (unit->abbreviations)
		return unit->abbreviations;
	struct sonde_dwarf_file *file = unit->file;
	uint32_t id = sonde_map_intern(&file->abbreviations_by_offset, unit->abbreviations_offset,
				       (uint32_t)file->abbreviations.count + 1);
	if (id > file->abbreviations.count) {
		struct sonde_dwarf_abbreviations *table =
			SONDE_NEW(struct sonde_dwarf_abbreviations);
		struct sonde_cursor in =
			sonde_dwarf_bytes(file, SONDE_DEBUG_ABBREV, unit->abbreviations_offset);
		uint64_t code;
		while ((code = sonde_cursor_varint(&in)) && read_abbreviation(&in, code, table))
			;
		sonde_vector_sort(&table->list, compare_codes);
		sonde_vector_push(&file->abbreviations, table);
	}
	return unit->abbreviations = file->abbreviations.items[id - 1];
}

struct sonde_dwarf_abbreviations *sonde_dwarf_abbreviations_pick(struct sonde_dwarf_unit *unit,
								 uint64_t code)
{
	struct sonde_dwarf_abbreviations *table = SONDE_NEW(struct sonde_dwarf_abbreviations);
	struct sonde_cursor in =
		sonde_dwarf_bytes(unit->file, SONDE_DEBUG_ABBREV, unit->abbreviations_offset);
	uint64_t found;
	while ((found = sonde_cursor_varint(&in)) && found != code &&
	       read_abbreviation(&in, found, NULL))
		;
	if (found == code)
		read_abbreviation(&in, code, table);
	return table;
}

void sonde_dwarf_abbreviations_destroy(struct sonde_dwarf_abbreviations *table)
{
	sonde_vector_deinit(&table->list);
	sonde_vector_deinit(&table->attributes);
	free(table);
}
