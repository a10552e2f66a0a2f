#include "support/scratch.h"
#include "support/test.h"
#include "symbols/go_table.h"
#include "symbols/subject.h"

static void build(const char *environment, const char *flags)
{
	test_run(
		"%s GOFLAGS= GOTOOLCHAIN=local GOCACHE=\"$PWD/cache\" go build %s -o gopher " TEST_PROGRAMS
		"/sample.go",
		environment, flags);
}

static struct sonde_go_frame frame_at(struct test_subject *subject, const char *pattern)
{
	SONDE_AUTO(sonde_go_table) table = sonde_go_table_open(subject->elf);
	assert_non_null(table);
	struct sonde_go_frame frame, at_entry;
	assert_true(sonde_go_table_frame(table, test_subject_expect(subject, pattern), &frame));
	assert_true(sonde_go_table_frame(table, frame.function_svma, &at_entry));
	assert_int_equal(at_entry.sp_delta, 0);
	return frame;
}

static const char inlined[] =
	"main.outer sample.go:16;main.middle sample.go:11;main.leaf sample.go:7";

static void check(void)
{
	SONDE_SCOPED(test_subject) subject = test_subject_open("gopher");
	struct sonde_go_frame frame = frame_at(&subject, inlined);
	assert_in_range(frame.sp_delta, 8, 128);
	assert_false(frame.is_outermost || frame.switches_stack || frame.is_injected);
	assert_true(frame_at(&subject, "runtime.goexit *").is_outermost);
	assert_true(frame_at(&subject, "runtime.systemstack *").switches_stack);
	assert_true(frame_at(&subject, "runtime.asyncPreempt *").is_injected);
}

TEST(stripped_program_has_lines_and_inlined_frames)
{
	test_subject_needs("go");
	build("CGO_ENABLED=0", "-ldflags='-s -w'");
	check();
}

TEST(position_independent_program_is_read)
{
	test_subject_needs("go");
	build("CGO_ENABLED=0", "-buildmode=pie -ldflags='-s -w'");
	check();
}

TEST(externally_linked_program_is_read)
{
	test_subject_needs("go gcc ld.lld");
	const char *flags[] = {
		"-ldflags='-s -linkmode=external'",
		"-buildmode=pie -ldflags='-s -linkmode=external'",
		"-buildmode=pie -ldflags='-s -linkmode=external -extldflags=-fuse-ld=lld'"
	};
	for (size_t i = 0; i < SONDE_COUNT(flags); i++) {
		build("CGO_ENABLED=1 CC=gcc", flags[i]);
		check();
	}
}

TEST(damaged_table_is_survived)
{
	test_subject_needs("go");
	build("CGO_ENABLED=0", "-ldflags='-s -w'");
	SONDE_SCOPED(test_subject) whole = test_subject_open("gopher");
	struct sonde_cursor file = sonde_elf_all_bytes(whole.elf);
	const struct sonde_elf_raw_section *table =
		sonde_elf_section_named(whole.elf, ".gopclntab");
	size_t named = 0;
	for (uint64_t round = 0, seed = 1; round < 40; round++) {
		struct sonde_buffer image = { 0 };
		sonde_buffer_add(&image, file.at, sonde_cursor_left(&file));
		uint8_t *bytes = image.data + (table->bytes.at - file.at);
		for (int i = 0; i < (round % 2 ? 5000 : 1); i++)
			bytes[test_random(&seed) % (round % 2 ? table->size : 72)] =
				(uint8_t)test_random(&seed);
		struct sonde_elf *elf = NULL;
		assert_ok(sonde_elf_from_image(&image, 0, &elf));
		SONDE_SCOPED(test_subject) subject = test_subject_of(elf, "gopher");
		for (uint64_t svma = subject.start; svma < subject.end; svma += 211)
			named += *test_subject_describe(&subject, svma) != '\0';
	}
	assert_true(named > 0);
}

TEST(other_programs_have_no_table)
{
	test_subject_needs("gcc");
	test_run("gcc " TEST_C_PROGRAM " -o native");
	SONDE_SCOPED(test_subject) subject = test_subject_open("native");
	assert_null(sonde_go_table_open(subject.elf));
}

TEST_MAIN(cmocka_unit_test(stripped_program_has_lines_and_inlined_frames),
	  cmocka_unit_test(position_independent_program_is_read),
	  cmocka_unit_test(externally_linked_program_is_read),
	  cmocka_unit_test(damaged_table_is_survived),
	  cmocka_unit_test(other_programs_have_no_table))
