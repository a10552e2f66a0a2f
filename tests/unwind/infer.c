// Rules that are read from code, judged by the compiler's own tables for the same instructions.
#include "support/scratch.h"
#include "unwind/cfi.h"
#include "unwind/fixtures.h"
#include "unwind/x86_64/machine.h"

struct score {
	size_t asked, right, wrong;
};

static void judge(const struct sonde_elf *elf, const struct sonde_fde *fde, uint64_t svma,
		  bool is_return_address, struct score *score)
{
	struct sonde_rule truth, inferred;
	if (!sonde_fde_rule(fde, svma - is_return_address, &truth) ||
	    truth.cfa.kind != SONDE_VALUE_IS_REGISTER || truth.flags != 0)
		return;
	if (is_return_address)
		assert_true(sonde_arch_x86_64.follows_call(elf, svma));
	score->asked++;
	if (!sonde_arch_x86_64.infer_rule(elf, svma, is_return_address, &inferred))
		return;
	// With a frame pointer, rules by either register can be right, and cannot be compared.
	if (inferred.cfa.source != truth.cfa.source || inferred.cfa.offset == truth.cfa.offset)
		score->right++;
	else
		score->wrong++;
}

/// Judges the return addresses and every seventh other instruction of some of the functions.
static struct score judge_file(const char *path, uint64_t skip)
{
	SONDE_AUTO(sonde_elf) elf = open_elf(path);
	SONDE_AUTO(sonde_cfi) cfi = sonde_cfi_open_eh_frame(elf);
	struct sonde_buffer unused = { 0 };
	struct sonde_elf_section text;
	assert_true(sonde_elf_find_section(elf, ".text", &unused, &text));
	struct score score = { 0 };
	size_t count = 0;
	for (uint64_t svma = text.svma; svma < text.svma + sonde_cursor_left(&text.bytes);
	     svma += skip) {
		struct sonde_fde fde;
		if (!sonde_cfi_find(cfi, svma, &fde))
			continue;
		for (svma = fde.start_svma; svma < fde.start_svma + fde.size;) {
			struct x86_machine machine = sonde_x86_machine_at(svma);
			enum x86_flow flow =
				sonde_x86_machine_step(&machine, elf, &(uint64_t){ 0 });
			if (flow == X86_FLOW_CALL)
				judge(elf, &fde, machine.svma, true, &score);
			else if (flow != X86_FLOW_PADDING && count++ % 7 == 0)
				judge(elf, &fde, svma, false, &score);
			svma = SONDE_MAX(machine.svma, svma + 1);
		}
	}
	return score;
}

TEST(rules_for_system_libraries_match_their_tables)
{
	static const char *const paths[] = { SYSTEM_LIBRARY("libc.so.6"),
					     SYSTEM_LIBRARY("libz.so.1"),
					     SYSTEM_LIBRARY("libstdc++.so.6") };
	for (size_t i = 0; i < SONDE_COUNT(paths); i++) {
		struct score score = judge_file(paths[i], 8000);
		assert_true(score.asked > 200);
		assert_true(score.right > score.asked * 85 / 100);
		// What misleads is a call that never returns, before another function's cold part.
		assert_true(score.wrong <= score.asked / 500);
	}
}

TEST_MAIN(cmocka_unit_test(rules_for_system_libraries_match_their_tables))
