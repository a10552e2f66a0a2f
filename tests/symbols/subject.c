#include "symbols/subject.h"
#include "base/text.h"
#include "support/scratch.h"
#include "support/test.h"
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_COMPARED_ADDRESSES = 3000 };

static bool are_on_path(const char *programs)
{
	SONDE_AUTO_FREE char *command = sonde_format(
		"for name in %s; do command -v $name >/dev/null || exit 1; done", programs);
	return system(command) == 0;
}

void test_subject_needs(const char *programs)
{
	if (!are_on_path(programs))
		skip();
}

struct test_subject test_subject_of(struct sonde_elf *elf, const char *path)
{
	const char *folder = test_path("debug");
	struct sonde_debug_search search = { test_path("root"), &folder, 1 };
	struct test_subject subject = { path, elf, sonde_symbolizer_for_elf(elf, path, &search) };
	const struct sonde_elf_info *info = sonde_elf_info(elf);
	for (size_t i = 0; i < info->segment_count; i++) {
		if (!info->segments[i].is_executable)
			continue;
		if (subject.end == 0)
			subject.start = info->segments[i].svma;
		subject.end = info->segments[i].svma + info->segments[i].size;
	}
	return subject;
}

struct test_subject test_subject_open(const char *name)
{
	const char *path = test_path(name);
	SONDE_AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct sonde_elf *elf = NULL;
	assert_ok(sonde_elf_open(fd, &elf));
	return test_subject_of(elf, path);
}

void test_subject_deinit(struct test_subject *subject)
{
	sonde_symbolizer_destroy(subject->symbolizer);
	sonde_elf_destroy(subject->elf);
}

const char *test_subject_describe(struct test_subject *subject, uint64_t svma)
{
	static struct sonde_buffer text;
	text.size = 0;
	struct sonde_symbol_chain chain = sonde_symbolizer_resolve(subject->symbolizer, svma);
	for (size_t i = 0; i < chain.count; i++) {
		const struct sonde_symbol *frame = &chain.items[i];
		sonde_buffer_add_text(&text, i > 0 ? ";" : "");
		sonde_buffer_add_text(&text, frame->name);
		if (frame->line)
			sonde_buffer_printf(&text, " %s:%u", sonde_base_name(frame->file),
					    frame->line);
	}
	return sonde_buffer_text(&text);
}

uint64_t test_subject_find(struct test_subject *subject, const char *pattern)
{
	// A program's own code tends to come last.
	for (uint64_t svma = subject->end; svma-- > subject->start;) {
		if (fnmatch(pattern, test_subject_describe(subject, svma), 0) == 0)
			return svma;
	}
	return 0;
}

uint64_t test_subject_expect(struct test_subject *subject, const char *pattern)
{
	uint64_t svma = test_subject_find(subject, pattern);
	if (svma == 0)
		fail_msg("no address of %s is \"%s\"", subject->path, pattern);
	return svma;
}

/// `theirs` has a line like "/path/file.c:3:7" for each frame, innermost first, then an empty one.
static bool compare_address(struct test_subject *subject, uint64_t svma, char **theirs)
{
	struct sonde_symbol_chain chain = sonde_symbolizer_resolve(subject->symbolizer, svma);
	size_t left = chain.count;
	bool has_line = false;
	for (const char *line; *(line = strsep(theirs, "\n"));) {
		if (chain.count == 0)
			continue;
		if (left == 0)
			fail_msg("%" PRIx64 " lacks a frame at %s", svma, line);
		const struct sonde_symbol *frame = &chain.items[--left];
		SONDE_AUTO_FREE char *ours = sonde_format("%s:%u:%u", sonde_base_name(frame->file),
							  frame->line, frame->column);
		// Without a line, llvm-symbolizer takes a file's name from the symbol table.
		if (frame->line ? strcmp(ours, sonde_base_name(line)) : !strstr(line, ":0:"))
			fail_msg("%" PRIx64 " is at %s, not %s", svma, line, ours);
		has_line |= frame->line > 0;
	}
	assert_int_equal(left, 0);
	return has_line;
}

void test_subject_compare_with_llvm(struct test_subject *subject, const char *reference)
{
	if (!are_on_path("llvm-symbolizer"))
		return;
	uint64_t step = (subject->end - subject->start) / MAX_COMPARED_ADDRESSES + 1;
	SONDE_SCOPED(sonde_buffer) addresses = { 0 };
	for (uint64_t svma = subject->start; svma < subject->end; svma += step)
		sonde_buffer_printf(&addresses, "0x%" PRIx64 "\n", svma);
	test_write_file("addresses", addresses.data, addresses.size);
	test_run("llvm-symbolizer --functions=short -e %s <addresses | "
		 "awk '!NF { n = 0; print; next } n++ %% 2' >positions",
		 reference);
	SONDE_SCOPED(sonde_buffer) positions = test_read_file(test_path("positions"));
	char *theirs = sonde_buffer_text(&positions);
	size_t with_lines = 0;
	for (uint64_t svma = subject->start; svma < subject->end; svma += step)
		with_lines += compare_address(subject, svma, &theirs);
	assert_true(with_lines > 10);
}
