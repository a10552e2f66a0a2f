#include "symbols/dwarf/unit.h"
#include "symbols/dwarf/abbreviations.h"
#include "symbols/dwarf/lines.h"
#include <dwarf.h>

static const char *const section_names[SONDE_DEBUG_SECTION_COUNT] = {
	[SONDE_DEBUG_INFO] = "info",	     [SONDE_DEBUG_ABBREV] = "abbrev",
	[SONDE_DEBUG_STR] = "str",	     [SONDE_DEBUG_STR_OFFSETS] = "str_offsets",
	[SONDE_DEBUG_LINE] = "line",	     [SONDE_DEBUG_LINE_STR] = "line_str",
	[SONDE_DEBUG_ADDR] = "addr",	     [SONDE_DEBUG_RANGES] = "ranges",
	[SONDE_DEBUG_RNGLISTS] = "rnglists",
};

static void load_section(struct sonde_dwarf_file *file, enum sonde_dwarf_section section)
{
	SONDE_AUTO_FREE char *name =
		sonde_format(".debug_%s%s", section_names[section], file->is_split ? ".dwo" : "");
	struct sonde_elf_section found;
	if (!sonde_elf_find_section(file->elf, name, &file->sections[section].storage, &found)) {
		file->is_damaged |= sonde_elf_section_named(file->elf, name) != NULL;
		found.bytes = sonde_cursor_over(NULL, 0);
		sonde_cursor_fail(&found.bytes);
	}
	// Offsets count from the section's start, not the file's.
	found.bytes.end_offset = sonde_cursor_left(&found.bytes);
	file->sections[section].bytes = found.bytes;
	file->sections[section].is_loaded = true;
}

struct sonde_cursor sonde_dwarf_bytes(struct sonde_dwarf_file *file,
				      enum sonde_dwarf_section section, uint64_t offset)
{
	if (SONDE_UNLIKELY(!file->sections[section].is_loaded))
		load_section(file, section);
	return sonde_cursor_from(file->sections[section].bytes, offset);
}

struct sonde_cursor sonde_dwarf_take_record(struct sonde_cursor *in, uint8_t *ret_offset_size)
{
	uint64_t size = sonde_cursor_le32(in);
	*ret_offset_size = size == UINT32_MAX ? 8 : 4;
	return sonde_cursor_take(in, size == UINT32_MAX ? sonde_cursor_le64(in) : size);
}

static bool read_header(struct sonde_cursor *in, struct sonde_dwarf_unit *unit)
{
	uint16_t version = sonde_cursor_le16(in);
	unit->version = (uint8_t)version;
	unit->type = DW_UT_compile;
	if (version >= 5) {
		unit->type = sonde_cursor_u8(in);
		unit->address_size = sonde_cursor_u8(in);
	}
	unit->abbreviations_offset = sonde_cursor_le(in, unit->offset_size);
	if (version < 5)
		unit->address_size = sonde_cursor_u8(in);
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->split_id = sonde_cursor_le64(in);
	else if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
		sonde_cursor_skip(in, 8 + unit->offset_size); // the type's signature and entry
	unit->root = sonde_cursor_offset(in);
	unit->end = in->end_offset;
	return !in->failed && version >= 2 && version <= 5 &&
	       unit->end - unit->start < UINT32_MAX &&
	       (unit->address_size == 4 || unit->address_size == 8);
}

struct sonde_dwarf_file *sonde_dwarf_file_create(const struct sonde_elf *elf, bool is_split,
						 const struct sonde_ranges *code)
{
	struct sonde_dwarf_file *file = SONDE_NEW(struct sonde_dwarf_file);
	*file = (struct sonde_dwarf_file){ .elf = elf, .is_split = is_split, .code = code };
	struct sonde_cursor in = sonde_dwarf_bytes(file, SONDE_DEBUG_INFO, 0);
	while (sonde_cursor_left(&in) > 0) {
		struct sonde_dwarf_unit unit = { .file = file, .start = sonde_cursor_offset(&in) };
		struct sonde_cursor record = sonde_dwarf_take_record(&in, &unit.offset_size);
		if (read_header(&record, &unit))
			sonde_vector_push(&file->units, unit);
		else
			file->is_damaged = true;
	}
	return file;
}

void sonde_dwarf_file_destroy(struct sonde_dwarf_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < SONDE_DEBUG_SECTION_COUNT; i++)
		sonde_buffer_deinit(&file->sections[i].storage);
	sonde_vector_each(unit, &file->units)
		sonde_dwarf_lines_destroy(unit->lines);
	sonde_vector_each(table, &file->abbreviations)
		sonde_dwarf_abbreviations_destroy(*table);
	sonde_vector_deinit(&file->units);
	sonde_vector_deinit(&file->abbreviations);
	sonde_map_deinit(&file->abbreviations_by_offset);
	free(file);
}

struct sonde_dwarf_unit *sonde_dwarf_unit_at(struct sonde_dwarf_file *file, uint64_t offset)
{
	size_t count = sonde_vector_count_up_to(&file->units, root, offset);
	struct sonde_dwarf_unit *unit = count > 0 ? &file->units.items[count - 1] : NULL;
	return unit && offset < unit->end ? unit : NULL;
}
