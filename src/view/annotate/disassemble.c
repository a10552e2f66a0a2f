#include "view/annotate/disassemble.h"
#include <Zydis/Zydis.h>
#include <elf.h>
#include <inttypes.h>

enum { GREATEST_CODE_SIZE = 1 << 20 };

struct sweep {
	struct sonde_program *program;
	struct sonde_extent extent;
	const uint8_t *bytes;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	/// The addresses that jumps lead to, which are sure to start an instruction.
	struct sonde_map targets;
	/// Whether execution is known to get to the next address, so that it holds no data.
	bool is_reached;
	struct sonde_buffer text;
};

static void sweep_deinit(struct sweep *sweep)
{
	sonde_map_deinit(&sweep->targets);
	sonde_buffer_deinit(&sweep->text);
}

const char *sonde_disassembly_problem(const struct sonde_program *program,
				      struct sonde_extent extent)
{
	uint16_t machine = sonde_elf_info(program->elf)->machine;
	struct sonde_cursor bytes = sonde_elf_bytes_at(program->elf, extent.start);
	if (machine != EM_X86_64 && machine != EM_386)
		return "Only x86 code can be disassembled.";
	if (extent.start >= extent.end)
		return "No symbol or unwind entry says where this code starts, so it cannot be decoded safely.";
	if (extent.end - extent.start > GREATEST_CODE_SIZE)
		return "This symbol has more than 1 MiB of code, which is too much to list.";
	if (sonde_cursor_left(&bytes) < extent.end - extent.start)
		return "The file does not hold the bytes of this code.";
	return NULL;
}

static void set_up(struct sweep *sweep)
{
	static const ZydisFormatterProperty unpadded[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING
	};
	bool is_64_bit = sonde_elf_info(sweep->program->elf)->machine == EM_X86_64;
	ZydisDecoderInit(&sweep->decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisFormatterInit(&sweep->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&sweep->formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	for (size_t i = 0; i < SONDE_COUNT(unpadded); i++)
		ZydisFormatterSetProperty(&sweep->formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
}

static void add_target_name(struct sweep *sweep, uint64_t svma, bool is_call,
			    struct sonde_buffer *name)
{
	if (!is_call && svma >= sweep->extent.start && svma < sweep->extent.end) {
		sonde_buffer_printf(name, "+0x%" PRIx64, svma - sweep->extent.start);
		return;
	}
	struct sonde_symbolizer *symbolizer = sweep->program->symbolizer;
	struct sonde_symbol_chain chain = sonde_symbolizer_resolve(symbolizer, svma);
	if (chain.count == 0)
		return;
	sonde_add_symbol_name(name, &chain.items[0]);
	struct sonde_extent extent = sonde_symbolizer_extent(symbolizer, svma);
	if (extent.start < extent.end && extent.start < svma)
		sonde_buffer_printf(name, "+0x%" PRIx64, svma - extent.start);
}

static void follow_branch(struct sweep *sweep, const ZydisDecodedInstruction *instruction,
			  const ZydisDecodedOperand *operand, uint64_t svma)
{
	ZyanU64 target;
	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ||
	    instruction->operand_count_visible == 0 ||
	    !ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(instruction, operand, svma, &target)))
		return;
	SONDE_SCOPED(sonde_buffer) name = { 0 };
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		sonde_program_add_import_name(sweep->program, target, &name);
	} else {
		sonde_map_set(&sweep->targets, target, 1);
		add_target_name(sweep, target, instruction->meta.category == ZYDIS_CATEGORY_CALL,
				&name);
	}
	if (name.size > 0)
		sonde_buffer_printf(&sweep->text, " <%s>", sonde_buffer_text(&name));
}

/// Data between instructions can decode to something that overlaps the next real one.
static size_t size_before_target(const struct sweep *sweep, uint64_t svma, size_t size)
{
	for (size_t i = 1; i < size && !sweep->is_reached; i++)
		if (sonde_map_get(&sweep->targets, svma + i))
			return i;
	return size;
}

/// Fills `text`, and returns the number of bytes that it stands for.
static size_t decode(struct sweep *sweep, uint64_t svma)
{
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	char text[256];
	sweep->is_reached |= sonde_map_get(&sweep->targets, svma) != 0;
	bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
				&sweep->decoder, sweep->bytes + (svma - sweep->extent.start),
				sweep->extent.end - svma, &instruction, operands)) &&
			ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
				&sweep->formatter, &instruction, operands,
				instruction.operand_count_visible, text, sizeof text, svma, NULL));
	size_t size = is_valid ? size_before_target(sweep, svma, instruction.length) : 1;
	if (!is_valid || size < instruction.length) {
		sonde_buffer_add_text(&sweep->text, "(not an instruction)");
		sweep->is_reached = false;
		return size;
	}
	sonde_buffer_add_text(&sweep->text, text);
	follow_branch(sweep, &instruction, &operands[0], svma);
	if (instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
	    instruction.meta.category == ZYDIS_CATEGORY_RET)
		sweep->is_reached = false;
	return size;
}

void sonde_disassemble(struct sonde_program *program, struct sonde_extent extent,
		       struct sonde_arena *texts, struct sonde_code *code)
{
	SONDE_SCOPED(sweep) sweep = { program, extent, .is_reached = true };
	sweep.bytes = sonde_elf_bytes_at(program->elf, extent.start).at;
	set_up(&sweep);
	for (uint64_t svma = extent.start; svma < extent.end;) {
		sweep.text.size = 0;
		struct sonde_instruction instruction = { svma, (uint32_t)decode(&sweep, svma) };
		instruction.text = sonde_arena_copy(texts, sweep.text.data, sweep.text.size);
		sonde_vector_push(&code->instructions, instruction);
		svma += instruction.size;
	}
}
