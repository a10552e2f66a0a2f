#include "unwind/expression.h"
#include <dwarf.h>

enum { MAX_DEPTH = 32, MAX_STEPS = 256 };

struct evaluator {
	struct sonde_cursor code, in;
	const struct sonde_registers *registers;
	const struct sonde_memory *memory;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	enum sonde_evaluation result;
};

static uint64_t fail(struct evaluator *evaluator)
{
	if (evaluator->result == SONDE_EVALUATED)
		evaluator->result = SONDE_EVALUATION_FAILED;
	return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
	if (evaluator->depth == MAX_DEPTH)
		fail(evaluator);
	else
		evaluator->stack[evaluator->depth++] = value;
}

static uint64_t pop(struct evaluator *evaluator)
{
	return evaluator->depth > 0 ? evaluator->stack[--evaluator->depth] : fail(evaluator);
}

static uint64_t pick(struct evaluator *evaluator, size_t from_top)
{
	return from_top < evaluator->depth ? evaluator->stack[evaluator->depth - 1 - from_top]
					   : fail(evaluator);
}

static uint64_t register_plus_offset(struct evaluator *evaluator, uint64_t number)
{
	uint64_t offset = (uint64_t)sonde_cursor_sleb(&evaluator->in);
	if (number >= SONDE_MAX_REGISTERS || !(evaluator->registers->known >> number & 1))
		return fail(evaluator);
	return evaluator->registers->values[number] + offset;
}

static uint64_t dereference(struct evaluator *evaluator, size_t size)
{
	uint64_t address = pop(evaluator), value = 0;
	if (size > sizeof value || evaluator->result != SONDE_EVALUATED)
		return fail(evaluator);
	if (!sonde_memory_read(evaluator->memory, address, size, &value))
		evaluator->result = SONDE_EVALUATION_LACKS_MEMORY;
	return value;
}

static void jump_if(struct evaluator *evaluator, bool condition)
{
	int16_t distance = (int16_t)sonde_cursor_le16(&evaluator->in);
	if (condition && !evaluator->in.failed)
		evaluator->in = sonde_cursor_from(
			evaluator->code,
			(uint64_t)(evaluator->in.at - evaluator->code.at + distance));
}

static uint64_t combine(struct evaluator *evaluator, uint8_t opcode)
{
	uint64_t b = pop(evaluator), a = pop(evaluator);
	int order = SONDE_COMPARE((int64_t)a, (int64_t)b);
	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (b == UINT64_MAX)
			return 0 - a;
		return b ? (uint64_t)((int64_t)a / (int64_t)b) : fail(evaluator);
	case DW_OP_mod:
		return b ? a % b : fail(evaluator);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> SONDE_MIN(b, 63));
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ne:
		return order != 0;
	case DW_OP_lt:
		return order < 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_ge:
		return order >= 0;
	default:
		return fail(evaluator);
	}
}

/// The value that an operation leaves on the stack.
static uint64_t compute(struct evaluator *evaluator, uint8_t opcode)
{
	struct sonde_cursor *in = &evaluator->in;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(evaluator, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(evaluator, sonde_cursor_varint(in));
	case DW_OP_const1u ... DW_OP_const8s: {
		// Each size has an unsigned form, then a signed one.
		unsigned form = opcode - DW_OP_const1u, size = 1U << form / 2,
			 unused = 64 - 8 * size;
		uint64_t value = sonde_cursor_le(in, size);
		return form % 2 ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
	}
	case DW_OP_constu:
		return sonde_cursor_varint(in);
	case DW_OP_consts:
		return (uint64_t)sonde_cursor_sleb(in);
	case DW_OP_dup:
		return pick(evaluator, 0);
	case DW_OP_over:
		return pick(evaluator, 1);
	case DW_OP_pick:
		return pick(evaluator, sonde_cursor_u8(in));
	case DW_OP_deref:
		return dereference(evaluator, sizeof(uint64_t));
	case DW_OP_deref_size:
		return dereference(evaluator, sonde_cursor_u8(in));
	case DW_OP_plus_uconst:
		return pop(evaluator) + sonde_cursor_varint(in);
	case DW_OP_neg:
		return 0 - pop(evaluator);
	case DW_OP_not:
		return ~pop(evaluator);
	case DW_OP_abs: {
		uint64_t value = pop(evaluator);
		return (int64_t)value < 0 ? 0 - value : value;
	}
	default:
		return combine(evaluator, opcode);
	}
}

/// Moves the top item below the `count` - 1 others.
static void rotate(struct evaluator *evaluator, size_t count)
{
	if (evaluator->depth < count) {
		fail(evaluator);
		return;
	}
	uint64_t *first = &evaluator->stack[evaluator->depth - count], top = first[count - 1];
	memmove(first + 1, first, (count - 1) * sizeof *first);
	*first = top;
}

enum sonde_evaluation sonde_expression_evaluate(struct sonde_cursor code, const uint64_t *cfa,
						const struct sonde_registers *registers,
						const struct sonde_memory *memory, uint64_t *ret)
{
	struct evaluator evaluator = { code, code, registers, memory };
	if (cfa)
		push(&evaluator, *cfa);
	for (int steps = 0; sonde_cursor_left(&evaluator.in) > 0; steps++) {
		uint8_t opcode = sonde_cursor_u8(&evaluator.in);
		if (opcode == DW_OP_skip || opcode == DW_OP_bra)
			jump_if(&evaluator, opcode == DW_OP_skip || pop(&evaluator) != 0);
		else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
			rotate(&evaluator, opcode == DW_OP_swap ? 2 : 3);
		else if (opcode == DW_OP_drop)
			pop(&evaluator);
		else if (opcode != DW_OP_nop)
			push(&evaluator, compute(&evaluator, opcode));
		if (evaluator.in.failed || steps == MAX_STEPS)
			fail(&evaluator);
		if (evaluator.result != SONDE_EVALUATED)
			return evaluator.result;
	}
	*ret = pop(&evaluator);
	return evaluator.result;
}
