#include "unwind/cfi.h"
#include "support/scratch.h"
#include "unwind/expression.h"
#include "unwind/fixtures.h"
#include <dwarf.h>
#include <elfutils/libdw.h>

enum { RETURN_REGISTER = 16 };

static const struct sonde_value_rule *rule_for(const struct sonde_rule *rule, unsigned target)
{
	for (size_t i = 0; i < rule->count; i++)
		if (rule->values[i].target == target)
			return &rule->values[i];
	return NULL;
}

static void compare_cfa(Dwarf_Frame *frame, const struct sonde_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	if (rule->cfa.kind == SONDE_VALUE_IS_EXPRESSION) {
		assert_int_equal(ops[0].atom, rule->cfa.expression[0]);
		return;
	}
	assert_int_equal(count, 1);
	assert_int_equal(ops[0].atom, DW_OP_bregx);
	assert_int_equal(ops[0].number, rule->cfa.source);
	assert_int_equal(ops[0].number2, rule->cfa.offset);
}

static void compare_register(Dwarf_Frame *frame, const struct sonde_rule *rule, unsigned target)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	assert_int_equal(dwarf_frame_register(frame, (int)target, storage, &ops, &count), 0);
	const struct sonde_value_rule *ours = rule_for(rule, target);
	if (!ours || ours->kind == SONDE_VALUE_UNDEFINED) {
		assert_int_equal(count, 0);
	} else if (ours->kind == SONDE_VALUE_AT_CFA) {
		assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
		assert_int_equal(count == 2 ? ops[1].number : 0, ours->offset);
	} else if (ours->kind == SONDE_VALUE_IS_REGISTER) {
		assert_int_equal(ops[0].atom, DW_OP_regx);
		assert_int_equal(ops[0].number, ours->source);
	} else {
		assert_true(count > 0);
	}
}

/// Compares the first and last address of every row that libdw finds. Returns how many rows.
static size_t compare_tables(const struct sonde_elf *elf, const struct sonde_cfi *cfi,
			     Dwarf_CFI *oracle)
{
	struct sonde_buffer unused = { 0 };
	struct sonde_elf_section text;
	assert_true(sonde_elf_find_section(elf, ".text", &unused, &text));
	size_t rows = 0;
	// The PLT, whose rule is an expression, lies just before the text.
	uint64_t first = text.svma - SONDE_MIN(text.svma, 4096);
	for (uint64_t svma = first; svma < text.svma + sonde_cursor_left(&text.bytes);) {
		SONDE_AUTO_FREE Dwarf_Frame *frame = NULL;
		struct sonde_fde fde;
		struct sonde_rule rule;
		bool is_covered = dwarf_cfi_addrframe(oracle, svma, &frame) == 0;
		assert_int_equal(sonde_cfi_find(cfi, svma, &fde), is_covered);
		if (!is_covered) {
			svma++;
			continue;
		}
		uint64_t end;
		bool is_signal;
		assert_int_equal(dwarf_frame_info(frame, NULL, &end, &is_signal), RETURN_REGISTER);
		assert_true(sonde_fde_rule(&fde, svma, &rule));
		assert_int_equal((rule.flags & SONDE_RULE_SIGNAL) != 0, is_signal);
		compare_cfa(frame, &rule);
		for (unsigned target = 0; target <= RETURN_REGISTER; target++)
			if (target != 7) // libdw has a rule of its own for the stack pointer
				compare_register(frame, &rule, target);
		rows += svma == end - 1;
		svma = SONDE_MAX(end - 1, svma + 1);
	}
	return rows;
}

static size_t compare_file(const char *path, bool uses_debug_frame)
{
	SONDE_AUTO(sonde_elf) elf = open_elf(path);
	SONDE_AUTO(sonde_cfi)
	cfi = uses_debug_frame ? sonde_cfi_open_debug_frame(elf) : sonde_cfi_open_eh_frame(elf);
	assert_non_null(cfi);
	elf_version(EV_CURRENT);
	SONDE_AUTO_CLOSE int fd = open(path, O_RDONLY);
	Elf *file = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = uses_debug_frame ? dwarf_begin_elf(file, DWARF_C_READ, NULL) : NULL;
	Dwarf_CFI *oracle = dwarf ? dwarf_getcfi(dwarf) : dwarf_getcfi_elf(file);
	size_t rows = compare_tables(elf, cfi, oracle);
	if (dwarf)
		dwarf_end(dwarf);
	else
		dwarf_cfi_end(oracle);
	elf_end(file);
	return rows;
}

static const char *build(const char *compiler, const char *flags)
{
	test_run("%s -O2 -pthread \"$SONDE_TEST_SOURCES/programs/shapes.c\" %s -o program",
		 compiler, flags);
	return test_path("program");
}

TEST(system_libraries_agree_with_libdw)
{
	assert_true(compare_file(SYSTEM_LIBRARY("libc.so.6"), false) > 10000);
	assert_true(compare_file(SYSTEM_LIBRARY("libm.so.6"), false) > 1000);
	assert_true(compare_file(SYSTEM_LIBRARY("ld-linux-x86-64.so.2"), false) > 1000);
	assert_true(compare_file(SYSTEM_LIBRARY("libstdc++.so.6"), false) > 10000);
}

TEST(table_without_header_agrees_with_libdw)
{
	assert_true(compare_file(build("gcc", "-DSTATIC -static -Wl,--no-eh-frame-hdr"), false) >
		    1000);
}

TEST(debug_frame_agrees_with_libdw)
{
	assert_true(compare_file(build("gcc", "-g -fno-asynchronous-unwind-tables"), true) > 20);
	assert_true(compare_file(build("gcc", "-g -gz -fno-asynchronous-unwind-tables"), true) >
		    20);
	assert_true(compare_file(
			    build("clang", "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"),
			    true) > 20);
}

TEST(damaged_tables_give_no_rule_or_a_bounded_one)
{
	SONDE_SCOPED(sonde_buffer) original = test_read_file(build("gcc", ""));
	SONDE_AUTO(sonde_elf) intact = open_elf(test_path("program"));
	struct sonde_buffer unused = { 0 };
	struct sonde_elf_section header, frames, text;
	assert_true(sonde_elf_find_section(intact, ".eh_frame_hdr", &unused, &header));
	assert_true(sonde_elf_find_section(intact, ".eh_frame", &unused, &frames));
	assert_true(sonde_elf_find_section(intact, ".text", &unused, &text));
	size_t span = frames.svma + sonde_cursor_left(&frames.bytes) - header.svma, refused = 0;
	for (uint64_t round = 0, seed = 1; round < 400; round++) {
		struct sonde_buffer image = { 0 };
		sonde_buffer_add(&image, original.data, original.size);
		for (int i = 0; i < 8; i++)
			image.data[header.svma + test_random(&seed) % span] =
				(uint8_t)test_random(&seed);
		SONDE_AUTO(sonde_elf) elf = NULL;
		assert_ok(sonde_elf_from_image(&image, 0, &elf));
		SONDE_AUTO(sonde_cfi) cfi = sonde_cfi_open_eh_frame(elf);
		for (size_t offset = 0; cfi && offset < sonde_cursor_left(&text.bytes);
		     offset += 7) {
			struct sonde_fde fde;
			struct sonde_rule rule;
			if (!sonde_cfi_find(cfi, text.svma + offset, &fde))
				continue;
			if (sonde_fde_rule(&fde, text.svma + offset, &rule))
				assert_true(rule.count <= SONDE_MAX_REGISTERS &&
					    rule.return_register < SONDE_MAX_REGISTERS);
			else
				refused++;
		}
	}
	assert_true(refused > 0);
}

static enum sonde_evaluation evaluate(const uint8_t *code, size_t size, uint64_t pc, uint64_t *ret)
{
	static const uint64_t words[] = { 0x1111, 0xfedcba9876543210 };
	struct sonde_memory memory = { 0x7000, (const uint8_t *)words, sizeof words };
	struct sonde_registers registers = { .known = 1 << 7 | 1 << 16 };
	registers.values[7] = 0x7000;
	registers.values[16] = pc;
	return sonde_expression_evaluate(sonde_cursor_over(code, size), NULL, &registers, &memory,
					 ret);
}

#define EVALUATE(pc, ret, ...) \
	evaluate((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }), pc, \
		 ret)

#define assert_evaluates(expected, pc, ...) \
	do { \
		uint64_t value; \
		assert_int_equal(EVALUATE(pc, &value, __VA_ARGS__), SONDE_EVALUATED); \
		assert_int_equal(value, expected); \
	} while (0)

TEST(expressions_give_their_values)
{
#define PLT_RULE \
	DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge, \
		DW_OP_lit3, DW_OP_shl, DW_OP_plus
	assert_evaluates(0x7008, 0x102a, PLT_RULE);
	assert_evaluates(0x7010, 0x102b, PLT_RULE);
	assert_evaluates(0x1119, 0, DW_OP_breg7, 0, DW_OP_deref, DW_OP_plus_uconst, 8);
	assert_evaluates(0x3210, 0, DW_OP_bregx, 7, 8, DW_OP_deref_size, 2);
	assert_evaluates((uint64_t)-2, 0, DW_OP_const2s, 0xfe, 0xff);
	assert_evaluates(0xfffe, 0, DW_OP_const2u, 0xfe, 0xff);
	assert_evaluates((uint64_t)-3, 0, DW_OP_consts, 0x7a, DW_OP_lit2, DW_OP_div);
	assert_evaluates(4, 0, DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus);
	assert_evaluates(3, 0, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop,
			 DW_OP_drop);
	assert_evaluates(7, 0, DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9);
	assert_evaluates(9, 0, DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit9);
}

TEST(bad_expressions_fail)
{
	uint64_t value;
	assert_int_equal(EVALUATE(0, &value, DW_OP_breg7, 9, DW_OP_deref),
			 SONDE_EVALUATION_LACKS_MEMORY);
	assert_int_equal(EVALUATE(0, &value, DW_OP_breg3, 0), SONDE_EVALUATION_FAILED);
	assert_int_equal(EVALUATE(0, &value, DW_OP_plus), SONDE_EVALUATION_FAILED);
	assert_int_equal(EVALUATE(0, &value, DW_OP_lit1, DW_OP_lit0, DW_OP_mod),
			 SONDE_EVALUATION_FAILED);
	assert_int_equal(EVALUATE(0, &value, DW_OP_skip, 0xfd, 0xff), SONDE_EVALUATION_FAILED);
	assert_int_equal(EVALUATE(0, &value, DW_OP_lit1, DW_OP_skip, 0, 0x80),
			 SONDE_EVALUATION_FAILED);
}

TEST_MAIN(cmocka_unit_test(system_libraries_agree_with_libdw),
	  cmocka_unit_test(table_without_header_agrees_with_libdw),
	  cmocka_unit_test(debug_frame_agrees_with_libdw),
	  cmocka_unit_test(damaged_tables_give_no_rule_or_a_bounded_one),
	  cmocka_unit_test(expressions_give_their_values), cmocka_unit_test(bad_expressions_fail))
