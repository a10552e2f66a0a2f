#include "symbols/dwarf/entry.h"
#include <dwarf.h>

_Static_assert(SONDE_DWARF_FIELD_COUNT <= 32, "each field needs a bit of `present`");

static inline uint64_t read_sized(struct sonde_cursor *in, uint8_t size)
{
	return size == 4 ? sonde_cursor_le32(in) : sonde_cursor_le64(in);
}

static inline uint64_t skip_block(struct sonde_cursor *in, uint64_t size)
{
	sonde_cursor_skip(in, size);
	return 0;
}

__attribute__((always_inline)) static inline uint64_t
read_number(const struct sonde_dwarf_unit *unit, struct sonde_cursor *in, uint16_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
		return 1;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return sonde_cursor_u8(in);
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return sonde_cursor_le16(in);
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return sonde_cursor_le(in, 3);
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return sonde_cursor_le32(in);
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return sonde_cursor_le64(in);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return sonde_cursor_varint(in);
	case DW_FORM_sdata:
		return (uint64_t)sonde_cursor_sleb(in);
	case DW_FORM_addr:
		return read_sized(in, unit->address_size);
	case DW_FORM_ref_addr:
		return read_sized(in, unit->version == 2 ? unit->address_size : unit->offset_size);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return read_sized(in, unit->offset_size);
	case DW_FORM_string: {
		uint64_t offset = sonde_cursor_offset(in);
		sonde_cursor_cstr(in);
		return offset;
	}
	case DW_FORM_data16:
		return skip_block(in, 16);
	case DW_FORM_block1:
		return skip_block(in, sonde_cursor_u8(in));
	case DW_FORM_block2:
		return skip_block(in, sonde_cursor_le16(in));
	case DW_FORM_block4:
		return skip_block(in, sonde_cursor_le32(in));
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return skip_block(in, sonde_cursor_varint(in));
	default:
		sonde_cursor_fail(in);
		return 0;
	}
}

struct sonde_dwarf_value sonde_dwarf_read_value(const struct sonde_dwarf_unit *unit,
						struct sonde_cursor *in, uint16_t form)
{
	return (struct sonde_dwarf_value){ form, read_number(unit, in, form) };
}

/// `entry->unit` is set.
static bool read_entry(const struct sonde_dwarf_abbreviations *table, struct sonde_cursor *in,
		       struct sonde_dwarf_entry *entry)
{
	entry->offset = sonde_cursor_offset(in);
	entry->tag = 0;
	entry->has_children = false;
	entry->present = 0;
	uint64_t code = sonde_cursor_varint(in);
	if (code == 0)
		return !in->failed;
	const struct sonde_dwarf_abbreviation *layout = sonde_dwarf_abbreviations_find(table, code);
	if (!layout)
		sonde_cursor_fail(in);
	for (size_t i = 0; layout && i < layout->attribute_count; i++) {
		struct sonde_dwarf_attribute attribute =
			table->attributes.items[layout->first_attribute + i];
		struct sonde_dwarf_value value = { attribute.form, attribute.constant };
		if (SONDE_UNLIKELY(value.form == DW_FORM_indirect))
			value.form = (uint16_t)sonde_cursor_varint(in);
		if (value.form != DW_FORM_implicit_const)
			value.number = read_number(entry->unit, in, value.form);
		entry->values[attribute.field] = value;
		entry->present |= UINT32_C(1) << attribute.field;
	}
	if (!layout || in->failed) {
		entry->unit->file->is_damaged = true;
		return false;
	}
	entry->tag = layout->tag;
	entry->has_children = layout->has_children;
	return true;
}

static struct sonde_cursor bytes_from(struct sonde_dwarf_place place)
{
	struct sonde_cursor in =
		sonde_dwarf_bytes(place.unit->file, SONDE_DEBUG_INFO, place.offset);
	return sonde_cursor_take(&in, place.unit->end - place.offset);
}

static void take_base(const struct sonde_dwarf_entry *root, enum sonde_dwarf_field field,
		      uint64_t *base)
{
	if (sonde_dwarf_get(root, field).form)
		*base = root->values[field].number;
}

bool sonde_dwarf_read_root(struct sonde_dwarf_unit *unit, struct sonde_dwarf_entry *ret)
{
	struct sonde_cursor in = bytes_from((struct sonde_dwarf_place){ unit, unit->root });
	struct sonde_cursor code = in;
	SONDE_AUTO(sonde_dwarf_abbreviations)
	own = unit->abbreviations
		      ? NULL
		      : sonde_dwarf_abbreviations_pick(unit, sonde_cursor_varint(&code));
	ret->unit = unit;
	unit->has_root = true;
	unit->folder = unit->split_name = "";
	if (!read_entry(own ? own : unit->abbreviations, &in, ret))
		return false;
	take_base(ret, SONDE_DWARF_STRINGS_BASE, &unit->strings_base);
	take_base(ret, SONDE_DWARF_ADDRESSES_BASE, &unit->addresses_base);
	take_base(ret, SONDE_DWARF_RANGE_LISTS_BASE, &unit->range_lists_base);
	take_base(ret, SONDE_DWARF_SPLIT_RANGES_BASE, &unit->split_ranges_base);
	take_base(ret, SONDE_DWARF_SPLIT_ID, &unit->split_id);
	take_base(ret, SONDE_DWARF_LINES, &unit->lines_offset);
	unit->has_lines = sonde_dwarf_get(ret, SONDE_DWARF_LINES).form;
	unit->language = (uint16_t)sonde_dwarf_get(ret, SONDE_DWARF_LANGUAGE).number;
	unit->folder = sonde_dwarf_text(ret, SONDE_DWARF_FOLDER);
	unit->split_name = sonde_dwarf_text(ret, SONDE_DWARF_SPLIT_NAME);
	return true;
}

bool sonde_dwarf_walk_start(struct sonde_dwarf_walk *walk, struct sonde_dwarf_place place)
{
	if (!place.unit)
		return false;
	const struct sonde_dwarf_abbreviations *table = sonde_dwarf_abbreviations_of(place.unit);
	if (!place.unit->has_root)
		sonde_dwarf_read_root(place.unit, &walk->entry);
	walk->in = bytes_from(place);
	walk->entry.unit = place.unit;
	bool is_entry = read_entry(table, &walk->in, &walk->entry) && walk->entry.tag != 0;
	walk->depth = 0;
	walk->next_depth = walk->entry.has_children;
	return is_entry;
}

/// Reads the next entry that is deeper than `depth`.
static bool next_below(struct sonde_dwarf_walk *walk, size_t depth)
{
	while (walk->next_depth > depth &&
	       read_entry(walk->entry.unit->abbreviations, &walk->in, &walk->entry)) {
		if (walk->entry.tag != 0) {
			walk->depth = walk->next_depth;
			walk->next_depth += walk->entry.has_children;
			return true;
		}
		walk->next_depth--;
	}
	return false;
}

bool sonde_dwarf_walk_next(struct sonde_dwarf_walk *walk)
{
	return next_below(walk, 0);
}

void sonde_dwarf_walk_skip_children(struct sonde_dwarf_walk *walk)
{
	if (!walk->entry.has_children)
		return;
	struct sonde_dwarf_place sibling = sonde_dwarf_follow(&walk->entry, SONDE_DWARF_SIBLING);
	if (sibling.unit == walk->entry.unit && sibling.offset > sonde_cursor_offset(&walk->in)) {
		walk->in = bytes_from(sibling);
		walk->next_depth = walk->depth;
	}
	for (size_t depth = walk->depth; next_below(walk, depth);)
		;
}

static const char *text_at(struct sonde_dwarf_file *file, enum sonde_dwarf_section section,
			   uint64_t offset)
{
	if (!file)
		return "";
	struct sonde_cursor in = sonde_dwarf_bytes(file, section, offset);
	return sonde_cursor_cstr(&in);
}

const char *sonde_dwarf_value_text(const struct sonde_dwarf_unit *unit,
				   enum sonde_dwarf_section home, struct sonde_dwarf_value value)
{
	switch (value.form) {
	case DW_FORM_string:
		return text_at(unit->file, home, value.number);
	case DW_FORM_strp:
		return text_at(unit->file, SONDE_DEBUG_STR, value.number);
	case DW_FORM_line_strp:
		return text_at(unit->file, SONDE_DEBUG_LINE_STR, value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return text_at(unit->file->shared, SONDE_DEBUG_STR, value.number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index: {
		struct sonde_cursor in =
			sonde_dwarf_bytes(unit->file, SONDE_DEBUG_STR_OFFSETS,
					  unit->strings_base + value.number * unit->offset_size);
		uint64_t offset = read_sized(&in, unit->offset_size);
		return in.failed ? "" : text_at(unit->file, SONDE_DEBUG_STR, offset);
	}
	default:
		return "";
	}
}

struct sonde_dwarf_place sonde_dwarf_follow(const struct sonde_dwarf_entry *entry,
					    enum sonde_dwarf_field field)
{
	struct sonde_dwarf_value value = sonde_dwarf_get(entry, field);
	struct sonde_dwarf_unit *unit = entry->unit;
	struct sonde_dwarf_place place = { NULL, value.number };
	switch (value.form) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		place.offset += unit->start;
		place.unit = place.offset >= unit->root && place.offset < unit->end ? unit : NULL;
		break;
	case DW_FORM_ref_addr:
		place.unit = sonde_dwarf_unit_at(unit->file, place.offset);
		break;
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		if (unit->file->shared)
			place.unit = sonde_dwarf_unit_at(unit->file->shared, place.offset);
		break;
	}
	return place;
}
