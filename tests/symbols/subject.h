// symbols/subject.h: a program that a test has built, with its symbolizer.
#pragma once
#include "symbols/symbolizer.h"

struct test_subject {
	const char *path;
	struct sonde_elf *elf;
	struct sonde_symbolizer *symbolizer;
	/// The bounds of its executable segments.
	uint64_t start, end;
};

/// The folder of the programs' sources, for use in test_run().
#define TEST_PROGRAMS "\"$SONDE_TEST_SOURCES\"/symbols/programs"
#define TEST_C_PROGRAM TEST_PROGRAMS "/first.c " TEST_PROGRAMS "/second.c"

/// Skips the test unless all these programs, parted by spaces, are on PATH.
void test_subject_needs(const char *programs);
/// Opens a file of the scratch folder. Debug files are also sought in its folder "debug".
struct test_subject test_subject_open(const char *name);
/// Takes over `elf`.
struct test_subject test_subject_of(struct sonde_elf *elf, const char *path);
void test_subject_deinit(struct test_subject *subject);

/// The chain as "outer first.c:11;middle shared.h:11", or as bare names where lines are unknown.
/// The text lasts until the next call.
const char *test_subject_describe(struct test_subject *subject, uint64_t svma);
/// An address whose description matches the shell pattern, or 0.
uint64_t test_subject_find(struct test_subject *subject, const char *pattern);
/// As test_subject_find(), but fails the test if there is none.
uint64_t test_subject_expect(struct test_subject *subject, const char *pattern);
/// Compares the depth, files, lines and columns of named addresses with those that
/// llvm-symbolizer, if it is on PATH, finds in `reference`, a build with all its DWARF.
void test_subject_compare_with_llvm(struct test_subject *subject, const char *reference);
