#include "symbols/plt.h"
#include "symbols/elf_symbols.h"
#include <elf.h>

static const char endbr64[] = "\xf3\x0f\x1e\xfa";

/// Finds the pointer that a stub jumps through. The order of stubs says nothing: linkers sort the
/// relocations, and put ifuncs last. 0 if the bytes are no stub.
typedef uint64_t stub_decoder(const struct sonde_elf_raw_section *section, uint64_t offset);

static uint64_t x86_64_jump_slot(const struct sonde_elf_raw_section *section, uint64_t offset)
{
	struct sonde_cursor start = sonde_cursor_from(section->bytes, offset), in = start;
	sonde_cursor_accept(&in, endbr64);
	if (sonde_cursor_accept(&in, "\x41\xbb")) // mold's mov $index, %r11d
		sonde_cursor_skip(&in, 4);
	sonde_cursor_accept(&in, "\xf2");	   // bnd
	if (!sonde_cursor_accept(&in, "\xff\x25")) // jmp *distance(%rip)
		return 0;
	int64_t distance = (int32_t)sonde_cursor_le32(&in);
	return section->svma + offset + (uint64_t)(in.at - start.at) + (uint64_t)distance;
}

static uint64_t decode_x86_64(const struct sonde_elf_raw_section *section, uint64_t offset)
{
	// A stub of 8 bytes is a bare jump and a no-op. All others have 16.
	struct sonde_cursor in = sonde_cursor_from(section->bytes, offset & ~UINT64_C(15));
	bool is_short = sonde_cursor_le16(&in) == 0x25ff;
	sonde_cursor_skip(&in, 4);
	is_short = (is_short && sonde_cursor_le16(&in) == 0x9066) || section->entry_size == 8;
	return x86_64_jump_slot(section, offset & ~(is_short ? UINT64_C(7) : UINT64_C(15)));
}

static uint32_t arm64_instruction(const struct sonde_elf_raw_section *section, uint64_t offset)
{
	struct sonde_cursor in = sonde_cursor_from(section->bytes, offset);
	return sonde_cursor_le32(&in);
}

/// A stub is adrp x16, ldr x17, add x16 and br x17, with maybe a bti before and padding after.
static uint64_t decode_arm64(const struct sonde_elf_raw_section *section, uint64_t offset)
{
	offset &= ~UINT64_C(3);
	if (arm64_instruction(section, offset) == 0xd503245f)
		offset += 4;
	for (int back = 0; back < 5; back++, offset -= 4) {
		uint32_t adrp = arm64_instruction(section, offset);
		uint32_t load = arm64_instruction(section, offset + 4);
		if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		pages = (pages ^ 0x100000) - 0x100000; // signed, of 21 bits
		return ((section->svma + offset) & ~UINT64_C(0xfff)) + (pages << 12) +
		       (uint64_t)(load >> 10 & 0xfff) * 8;
	}
	return 0;
}

static const struct machine {
	uint16_t id;
	uint32_t jump_slot, global_data, ifunc;
	stub_decoder *decode;
} machines[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, decode_x86_64 },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, decode_arm64 },
};

static void add_slots(struct sonde_plt *plt, const struct machine *machine, struct sonde_cursor in)
{
	while (sonde_cursor_left(&in) >= sizeof(Elf64_Rela)) {
		uint64_t slot = sonde_cursor_le64(&in);
		uint32_t type = sonde_cursor_le32(&in), symbol = sonde_cursor_le32(&in);
		uint64_t addend = sonde_cursor_le64(&in);
		if (type != machine->jump_slot && type != machine->global_data &&
		    type != machine->ifunc)
			continue;
		sonde_vector_push(&plt->targets, (struct sonde_plt_target){ symbol, addend });
		sonde_map_set(&plt->slots, slot, (uint32_t)plt->targets.count);
	}
}

static void read_slots(struct sonde_plt *plt, const struct machine *machine)
{
	const struct sonde_elf_raw_section *section;
	for (size_t i = 0; (section = sonde_elf_section_at(plt->elf, i)); i++) {
		if (section->type == SHT_RELA && (section->flags & SHF_ALLOC))
			add_slots(plt, machine, section->bytes);
	}
	plt->has_slots = true;
}

static const struct sonde_elf_raw_section *stubs_at(const struct sonde_elf *elf, uint64_t svma)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < SONDE_COUNT(names); i++) {
		const struct sonde_elf_raw_section *section =
			sonde_elf_section_named(elf, names[i]);
		if (section && svma - section->svma < section->size)
			return section;
	}
	return NULL;
}

struct sonde_string sonde_plt_target_at(struct sonde_plt *plt,
					const struct sonde_symbol_table *symbols, uint64_t svma)
{
	struct sonde_string none = { "", 0 };
	const struct sonde_elf_info *info = sonde_elf_info(plt->elf);
	const struct sonde_elf_raw_section *section = stubs_at(plt->elf, svma);
	const struct machine *machine = NULL;
	for (size_t i = 0; i < SONDE_COUNT(machines); i++) {
		if (machines[i].id == info->machine && info->is_64_bit)
			machine = &machines[i];
	}
	if (!section || !machine)
		return none;
	if (!plt->has_slots)
		read_slots(plt, machine);
	uint32_t id = sonde_map_get(&plt->slots, machine->decode(section, svma - section->svma));
	if (id == 0)
		return none;
	const struct sonde_plt_target *target = &plt->targets.items[id - 1];
	if (target->symbol == 0)
		return sonde_symbol_table_find(symbols, target->resolver_svma);
	const char *name = sonde_elf_dynamic_symbol_name(plt->elf, target->symbol);
	return (struct sonde_string){ name, strlen(name) };
}

void sonde_plt_deinit(struct sonde_plt *plt)
{
	sonde_map_deinit(&plt->slots);
	sonde_vector_deinit(&plt->targets);
}
