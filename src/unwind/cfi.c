#include "unwind/cfi.h"
#include <dwarf.h>
#include <elf.h>

struct index_entry {
	uint64_t start_svma, offset;
};

struct sonde_cfi {
	struct sonde_elf_section frames;
	struct sonde_buffer inflated;
	bool is_debug_frame;
	/// The linker's sorted table, as pairs of 32-bit offsets from `header_svma`.
	const uint8_t *table;
	size_t table_count;
	uint64_t header_svma;
	/// Our own, where the linker made none.
	SONDE_VECTOR(struct index_entry) index;
};

static uint64_t read_encoded_number(struct sonde_cursor *in, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return sonde_cursor_le64(in);
	case DW_EH_PE_udata4:
		return sonde_cursor_le32(in);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)sonde_cursor_le32(in);
	case DW_EH_PE_udata2:
		return sonde_cursor_le16(in);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)sonde_cursor_le16(in);
	case DW_EH_PE_uleb128:
		return sonde_cursor_varint(in);
	case DW_EH_PE_sleb128:
		return (uint64_t)sonde_cursor_sleb(in);
	default:
		sonde_cursor_fail(in);
		return 0;
	}
}

/// `in` lies inside `section`.
static uint64_t read_pointer(struct sonde_cursor *in, uint8_t encoding,
			     const struct sonde_elf_section *section)
{
	uint64_t here = section->svma + (uint64_t)(in->at - section->bytes.at);
	uint64_t value = read_encoded_number(in, encoding);
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	if ((encoding & 0xf0) != DW_EH_PE_absptr)
		sonde_cursor_fail(in);
	return value;
}

struct entry {
	struct sonde_cursor body;
	bool is_cie;
	uint64_t cie_offset;
};

/// False at the end of the section, or at damage.
static bool read_entry(const struct sonde_cfi *cfi, struct sonde_cursor *in, struct entry *ret)
{
	uint64_t size = sonde_cursor_le32(in);
	bool is_wide = size == UINT32_MAX;
	if (is_wide)
		size = sonde_cursor_le64(in);
	ret->body = sonde_cursor_take(in, size);
	uint64_t here = (uint64_t)(ret->body.at - cfi->frames.bytes.at);
	if (cfi->is_debug_frame) {
		ret->cie_offset = sonde_cursor_le(&ret->body, is_wide ? 8 : 4);
		ret->is_cie = ret->cie_offset == (is_wide ? UINT64_MAX : UINT32_MAX);
	} else {
		uint32_t distance = sonde_cursor_le32(&ret->body);
		ret->cie_offset = here - distance;
		ret->is_cie = distance == 0;
	}
	return !ret->body.failed;
}

struct cie {
	uint8_t pointer_encoding;
	bool has_augmentation_data;
};

static bool read_augmentation(const char *letters, struct sonde_cursor data, struct cie *cie,
			      struct sonde_fde *fde)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = sonde_cursor_u8(&data);
		else if (*letters == 'S')
			fde->is_signal_frame = true;
		else if (*letters == 'L')
			sonde_cursor_skip(&data, 1);
		else if (*letters == 'P')
			read_encoded_number(&data, sonde_cursor_u8(&data));
		else if (*letters != 'B' && *letters != 'G') // arm64's, without data
			return false;
	}
	return !data.failed;
}

static bool read_cie(const struct sonde_cfi *cfi, uint64_t offset, struct cie *cie,
		     struct sonde_fde *fde)
{
	struct sonde_cursor at = sonde_cursor_from(cfi->frames.bytes, offset);
	struct entry entry;
	if (!read_entry(cfi, &at, &entry) || !entry.is_cie)
		return false;
	struct sonde_cursor *in = &entry.body;
	uint8_t version = sonde_cursor_u8(in);
	const char *augmentation = sonde_cursor_cstr(in);
	if (version != 1 && version != 3 && version != 4)
		return false;
	if (version == 4 && sonde_cursor_le16(in) != 8) // 8-byte addresses without segments
		return false;
	fde->code_alignment = sonde_cursor_varint(in);
	fde->data_alignment = sonde_cursor_sleb(in);
	fde->return_register = version == 1 ? sonde_cursor_u8(in) : sonde_cursor_varint(in);
	*cie = (struct cie){ DW_EH_PE_absptr, augmentation[0] == 'z' };
	struct sonde_cursor data =
		sonde_cursor_take(in, cie->has_augmentation_data ? sonde_cursor_varint(in) : 0);
	fde->initial_instructions = *in;
	return read_augmentation(augmentation + cie->has_augmentation_data, data, cie, fde);
}

static bool read_fde(const struct sonde_cfi *cfi, struct entry *entry, struct sonde_fde *ret)
{
	struct cie cie;
	ret->is_signal_frame = false;
	if (entry->is_cie || !read_cie(cfi, entry->cie_offset, &cie, ret))
		return false;
	ret->start_svma = read_pointer(&entry->body, cie.pointer_encoding, &cfi->frames);
	ret->size = read_encoded_number(&entry->body, cie.pointer_encoding);
	if (cie.has_augmentation_data)
		sonde_cursor_skip(&entry->body, sonde_cursor_varint(&entry->body));
	ret->instructions = entry->body;
	return !entry->body.failed;
}

static int compare_entries(const void *a, const void *b)
{
	const struct index_entry *left = a, *right = b;
	return SONDE_COMPARE(left->start_svma, right->start_svma);
}

static void build_index(struct sonde_cfi *cfi)
{
	struct sonde_cursor in = cfi->frames.bytes;
	struct entry entry;
	for (const uint8_t *start = in.at; read_entry(cfi, &in, &entry); start = in.at) {
		struct sonde_fde fde;
		// Linkers leave the entries of discarded functions at address 0.
		if (read_fde(cfi, &entry, &fde) && fde.start_svma != 0 && fde.size != 0)
			sonde_vector_push(
				&cfi->index,
				(struct index_entry){ fde.start_svma,
						      (uint64_t)(start - cfi->frames.bytes.at) });
	}
	sonde_vector_sort(&cfi->index, compare_entries);
}

/// The header is found through the program headers, so it works without section headers.
static bool read_header(struct sonde_cfi *cfi, const struct sonde_elf *elf)
{
	if (!sonde_elf_find_segment(elf, PT_GNU_EH_FRAME, &cfi->header_svma))
		return false;
	struct sonde_elf_section header = { cfi->header_svma,
					    sonde_elf_bytes_at(elf, cfi->header_svma) };
	struct sonde_cursor in = header.bytes;
	uint8_t version = sonde_cursor_u8(&in), frames_encoding = sonde_cursor_u8(&in);
	uint8_t count_encoding = sonde_cursor_u8(&in), table_encoding = sonde_cursor_u8(&in);
	cfi->frames.svma = read_pointer(&in, frames_encoding, &header);
	cfi->frames.bytes = sonde_elf_bytes_at(elf, cfi->frames.svma);
	if (version != 1 || in.failed || cfi->frames.bytes.failed)
		return false;
	uint64_t count = read_encoded_number(&in, count_encoding);
	if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= sonde_cursor_left(&in) / 8) {
		cfi->table = in.at;
		cfi->table_count = count;
	}
	return true;
}

struct sonde_cfi *sonde_cfi_open_eh_frame(const struct sonde_elf *elf)
{
	SONDE_AUTO(sonde_cfi) cfi = SONDE_NEW(struct sonde_cfi);
	if (!read_header(cfi, elf) &&
	    !sonde_elf_find_section(elf, ".eh_frame", &cfi->inflated, &cfi->frames))
		return NULL;
	if (cfi->table_count == 0)
		build_index(cfi);
	return SONDE_MOVE(cfi);
}

struct sonde_cfi *sonde_cfi_open_debug_frame(const struct sonde_elf *elf)
{
	SONDE_AUTO(sonde_cfi) cfi = SONDE_NEW(struct sonde_cfi);
	cfi->is_debug_frame = true;
	if (!sonde_elf_find_section(elf, ".debug_frame", &cfi->inflated, &cfi->frames))
		return NULL;
	build_index(cfi);
	return SONDE_MOVE(cfi);
}

void sonde_cfi_destroy(struct sonde_cfi *cfi)
{
	sonde_buffer_deinit(&cfi->inflated);
	sonde_vector_deinit(&cfi->index);
	free(cfi);
}

static uint64_t table_address(const struct sonde_cfi *cfi, size_t row, size_t column)
{
	int32_t offset;
	memcpy(&offset, cfi->table + row * 8 + column * 4, sizeof offset);
	return cfi->header_svma + (uint64_t)offset;
}

/// The offset of the last entry that starts at or before `svma`, or UINT64_MAX.
static uint64_t find_offset(const struct sonde_cfi *cfi, uint64_t svma)
{
	if (cfi->table_count == 0) {
		size_t count = sonde_vector_count_up_to(&cfi->index, start_svma, svma);
		return count > 0 ? cfi->index.items[count - 1].offset : UINT64_MAX;
	}
	size_t low = 0, high = cfi->table_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table_address(cfi, middle, 0) <= svma)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? table_address(cfi, low - 1, 1) - cfi->frames.svma : UINT64_MAX;
}

bool sonde_cfi_find(const struct sonde_cfi *cfi, uint64_t svma, struct sonde_fde *ret)
{
	struct sonde_cursor in = sonde_cursor_from(cfi->frames.bytes, find_offset(cfi, svma));
	struct entry entry;
	return read_entry(cfi, &in, &entry) && read_fde(cfi, &entry, ret) &&
	       svma - ret->start_svma < ret->size;
}
