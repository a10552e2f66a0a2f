#include "symbols/dwarf/addresses.h"
#include <dwarf.h>

enum { MAX_RANGES_PER_BYTE = 4 };

struct collector {
	struct sonde_dwarf_unit *unit;
	/// The unit that is in the binary: `unit` or its skeleton.
	struct sonde_dwarf_unit *linked;
	struct sonde_ranges *ranges;
	uint32_t value;
	uint64_t base;
	/// Offsets from a discarded function's base may well land in real code.
	bool is_base_discarded;
};

static uint64_t indexed_address(const struct sonde_dwarf_unit *unit, uint64_t index)
{
	if (unit->skeleton)
		unit = unit->skeleton;
	struct sonde_cursor in = sonde_dwarf_bytes(
		unit->file, SONDE_DEBUG_ADDR, unit->addresses_base + index * unit->address_size);
	return sonde_cursor_le(&in, unit->address_size);
}

static bool is_address(uint16_t form)
{
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(const struct sonde_dwarf_unit *unit, struct sonde_dwarf_value value)
{
	if (!is_address(value.form))
		return 0;
	return value.form == DW_FORM_addr ? value.number : indexed_address(unit, value.number);
}

uint64_t sonde_dwarf_low_pc(const struct sonde_dwarf_entry *entry)
{
	return address_of(entry->unit, sonde_dwarf_get(entry, SONDE_DWARF_LOW_PC));
}

static void add(struct collector *out, uint64_t start, uint64_t end)
{
	if (sonde_ranges_find(out->linked->file->code, start))
		sonde_ranges_add(out->ranges, start, end, out->value);
}

static void add_from_base(struct collector *out, uint64_t start, uint64_t end)
{
	if (!out->is_base_discarded)
		add(out, out->base + start, out->base + end);
}

static void set_base(struct collector *out, uint64_t base)
{
	out->base = base;
	out->is_base_discarded = !sonde_ranges_find(out->linked->file->code, base);
}

static bool may_read_on(struct collector *out, const struct sonde_cursor *in)
{
	struct sonde_dwarf_file *file = out->unit->file;
	uint64_t size = file->sections[SONDE_DEBUG_INFO].bytes.end_offset + in->end_offset;
	return !in->failed && file->ranges_read++ / MAX_RANGES_PER_BYTE < size;
}

static void add_version_4_list(struct collector *out, uint64_t offset)
{
	if (out->unit->skeleton)
		offset += out->linked->split_ranges_base;
	struct sonde_cursor in = sonde_dwarf_bytes(out->linked->file, SONDE_DEBUG_RANGES, offset);
	uint8_t size = out->unit->address_size;
	while (may_read_on(out, &in)) {
		uint64_t start = sonde_cursor_le(&in, size), end = sonde_cursor_le(&in, size);
		if (start == 0 && end == 0)
			return;
		// LLVM may select the base 0 to go on with whole addresses.
		if (start == (size == 4 ? UINT32_MAX : UINT64_MAX))
			set_base(out, end);
		else if (out->base == 0)
			add(out, start, end);
		else
			add_from_base(out, start, end);
	}
}

/// False at the end of the list.
static bool add_version_5_item(struct collector *out, struct sonde_cursor *in)
{
	uint8_t kind = sonde_cursor_u8(in), size = out->unit->address_size;
	if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
		return false;
	uint64_t first =
		kind >= DW_RLE_base_address ? sonde_cursor_le(in, size) : sonde_cursor_varint(in);
	if (kind < DW_RLE_offset_pair)
		first = indexed_address(out->unit, first);
	if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
		set_base(out, first);
	else if (kind == DW_RLE_offset_pair)
		add_from_base(out, first, sonde_cursor_varint(in));
	else if (kind == DW_RLE_startx_endx)
		add(out, first, indexed_address(out->unit, sonde_cursor_varint(in)));
	else if (kind == DW_RLE_start_end)
		add(out, first, sonde_cursor_le(in, size));
	else
		add(out, first, first + sonde_cursor_varint(in));
	return true;
}

static void add_version_5_list(struct collector *out, struct sonde_dwarf_value list)
{
	const struct sonde_dwarf_unit *unit = out->unit;
	uint64_t offset = list.number;
	if (list.form == DW_FORM_rnglistx) {
		struct sonde_cursor index =
			sonde_dwarf_bytes(unit->file, SONDE_DEBUG_RNGLISTS,
					  unit->range_lists_base + list.number * unit->offset_size);
		offset = unit->range_lists_base + sonde_cursor_le(&index, unit->offset_size);
		if (index.failed)
			return;
	}
	struct sonde_cursor in = sonde_dwarf_bytes(unit->file, SONDE_DEBUG_RNGLISTS, offset);
	while (may_read_on(out, &in) && add_version_5_item(out, &in))
		;
}

void sonde_dwarf_add_ranges(const struct sonde_dwarf_entry *entry, uint32_t value,
			    struct sonde_ranges *ranges)
{
	struct sonde_dwarf_unit *unit = entry->unit,
				*linked = unit->skeleton ? unit->skeleton : unit;
	struct collector out = { unit, linked, ranges, value, linked->base_svma, false };
	struct sonde_dwarf_value list = sonde_dwarf_get(entry, SONDE_DWARF_RANGES);
	struct sonde_dwarf_value high = sonde_dwarf_get(entry, SONDE_DWARF_HIGH_PC);
	if (list.form && unit->version >= 5) {
		add_version_5_list(&out, list);
	} else if (list.form) {
		add_version_4_list(&out, list.number);
	} else if (high.form) {
		uint64_t low = sonde_dwarf_low_pc(entry);
		add(&out, low, is_address(high.form) ? address_of(unit, high) : low + high.number);
	}
}
