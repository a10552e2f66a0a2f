#include "symbols/go_layout.h"
#include <elf.h>

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum { GO_BUILD_ID_NOTE = 4 };

/// Positions of words in the runtime's `moduledata`, which points at the table and its parts.
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
	MODULE_WORDS,
};

struct module_search {
	const struct sonde_elf *elf;
	uint64_t table_svma, names_svma;
	uint64_t words[MODULE_WORDS];
};

/// The next relocation that only adds the load address to a pointer. Some linkers leave such
/// pointers zero in the file.
static bool next_pointer(struct sonde_cursor *in, uint64_t *ret_svma, uint64_t *ret_value)
{
	while (sonde_cursor_left(in) >= sizeof(Elf64_Rela)) {
		*ret_svma = sonde_cursor_le64(in);
		uint64_t info = sonde_cursor_le64(in);
		*ret_value = sonde_cursor_le64(in);
		if (ELF64_R_SYM(info) == 0)
			return true;
	}
	return false;
}

static struct sonde_cursor relocations(const struct sonde_elf *elf)
{
	struct sonde_cursor in = sonde_elf_dynamic_bytes(elf, DT_RELA);
	bool is_64_bit = sonde_elf_info(elf)->is_64_bit;
	return sonde_cursor_take(&in, is_64_bit ? sonde_elf_dynamic_value(elf, DT_RELASZ) : 0);
}

static bool read_module(struct module_search *search, uint64_t svma)
{
	size_t word_size = sonde_elf_word_size(search->elf);
	struct sonde_cursor in = sonde_elf_bytes_at(search->elf, svma);
	for (size_t i = 0; i < MODULE_WORDS; i++)
		search->words[i] = sonde_cursor_le(&in, word_size);
	uint64_t place, value;
	for (struct sonde_cursor all = relocations(search->elf);
	     next_pointer(&all, &place, &value);) {
		if (place - svma < MODULE_WORDS * word_size)
			search->words[(place - svma) / word_size] = value;
	}
	return !in.failed && search->words[MODULE_TABLE] == search->table_svma &&
	       search->words[MODULE_NAMES] == search->names_svma;
}

static bool find_module(struct module_search *search)
{
	const struct sonde_elf *elf = search->elf;
	const struct sonde_elf_raw_section *own = sonde_elf_section_named(elf, ".go.module");
	if (own && read_module(search, own->svma))
		return true;
	uint64_t place, value;
	for (struct sonde_cursor all = relocations(elf); next_pointer(&all, &place, &value);) {
		if (value == search->table_svma && read_module(search, place))
			return true;
	}
	size_t word_size = sonde_elf_word_size(elf);
	uint8_t start[16];
	memcpy(start, &search->table_svma, word_size);
	memcpy(start + word_size, &search->names_svma, word_size);
	// It is writable data, which comes last.
	const struct sonde_elf_info *info = sonde_elf_info(elf);
	for (size_t i = info->segment_count; i-- > 0;) {
		struct sonde_cursor in = sonde_elf_bytes_at(elf, info->segments[i].svma);
		const uint8_t *found = memmem(in.at, sonde_cursor_left(&in), start, 2 * word_size);
		if (found && read_module(search, info->segments[i].svma + (size_t)(found - in.at)))
			return true;
	}
	return false;
}

static bool read_table(const struct sonde_elf *elf, uint64_t svma, struct sonde_go_layout *ret)
{
	struct sonde_cursor table = sonde_elf_bytes_at(elf, svma), in = table;
	uint32_t magic = sonde_cursor_le32(&in);
	uint16_t padding = sonde_cursor_le16(&in);
	uint8_t step = sonde_cursor_u8(&in), word_size = sonde_cursor_u8(&in);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding != 0 ||
	    (step != 1 && step != 2 && step != 4) || word_size != sonde_elf_word_size(elf))
		return false;
	*ret = (struct sonde_go_layout){ .has_start_lines = magic == MAGIC_1_20,
					 .instruction_size = step };
	uint64_t count = sonde_cursor_le(&in, word_size);
	sonde_cursor_skip(&in, word_size); // number of files
	// Go 1.26 leaves this zero.
	ret->text_svma = sonde_cursor_le(&in, word_size);
	struct sonde_cursor *parts[] = { &ret->names, &ret->unit_files, &ret->file_names,
					 &ret->value_tables, &ret->functions };
	for (size_t i = 0; i < SONDE_COUNT(parts); i++) {
		*parts[i] = sonde_cursor_from(table, sonde_cursor_le(&in, word_size));
		if (parts[i]->failed || parts[i]->at < (i > 0 ? parts[i - 1]->at : in.at))
			return false;
	}
	if (count == 0 || count > UINT32_MAX || count >= sonde_cursor_left(&ret->functions) / 8)
		return false;
	ret->function_count = (uint32_t)count;

	struct module_search module = { elf, svma, svma + (size_t)(ret->names.at - table.at) };
	ret->function_data = sonde_cursor_over(NULL, 0);
	if (!find_module(&module))
		return ret->text_svma != 0 && sonde_elf_section_named(elf, ".gopclntab");
	ret->text_svma = module.words[MODULE_TEXT];
	size_t word = ret->has_start_lines ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18;
	ret->function_data = sonde_elf_bytes_at(elf, module.words[word]);
	return true;
}

/// An external linker merges the table into another section. The program may also embed other Go
/// programs, but only its own table has a `moduledata` that points at it.
static bool scan_segment(const struct sonde_elf *elf, uint64_t svma, struct sonde_go_layout *ret)
{
	static const uint8_t after_first_byte[] = { 0xff, 0xff, 0xff, 0, 0 };
	struct sonde_cursor in = sonde_elf_bytes_at(elf, svma);
	for (const uint8_t *at = in.at;
	     (at = memmem(at, (size_t)(in.end - at), after_first_byte, sizeof after_first_byte));
	     at++) {
		if (at > in.at && read_table(elf, svma + (size_t)(at - 1 - in.at), ret))
			return true;
	}
	return false;
}

bool sonde_go_layout_find(const struct sonde_elf *elf, struct sonde_go_layout *ret)
{
	const struct sonde_elf_raw_section *section = sonde_elf_section_named(elf, ".gopclntab");
	if (!section)
		section = sonde_elf_section_named(elf, ".data.rel.ro.gopclntab");
	if (section)
		return read_table(elf, section->svma, ret);
	if (!sonde_elf_section_named(elf, ".go.buildinfo") &&
	    sonde_elf_find_note(elf, "Go", GO_BUILD_ID_NOTE).failed)
		return false;
	const struct sonde_elf_info *info = sonde_elf_info(elf);
	for (size_t i = info->segment_count; i-- > 0;) {
		if (scan_segment(elf, info->segments[i].svma, ret))
			return true;
	}
	return false;
}
