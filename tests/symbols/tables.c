#include "support/scratch.h"
#include "support/test.h"
#include "symbols/subject.h"
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>

static uint64_t start_of(struct test_subject *subject, const char *name)
{
	uint64_t svma = test_subject_expect(subject, name);
	while (strcmp(test_subject_describe(subject, svma - 1), name) == 0)
		svma--;
	return svma;
}

static void check_labels(const char *name)
{
	SONDE_SCOPED(test_subject) subject = test_subject_open(name);
	uint64_t base = start_of(&subject, "inside") - 16;
	static const struct {
		uint64_t offset;
		const char *name;
	} expected[] = { { 0, "around" },   { 15, "around" }, { 31, "inside" }, { 32, "around" },
			 { 47, "around" },  { 48, "" },	      { 63, "" },	{ 64, "take" },
			 { 80, "unsized" }, { 81, "" },	      { 96, "work" },	{ 112, "" } };
	for (size_t i = 0; i < SONDE_COUNT(expected); i++)
		assert_string_equal(test_subject_describe(&subject, base + expected[i].offset),
				    expected[i].name);
	assert_string_equal(
		sonde_symbolizer_resolve(subject.symbolizer, base + 96).items->system_name,
		"work.isra.0.cold");
}

TEST(symbols_name_only_what_their_sizes_cover)
{
	test_subject_needs("gcc");
	test_run("gcc -shared -nostdlib " TEST_PROGRAMS "/labels.s -o labels");
	check_labels("labels");
}

TEST(files_of_32_bits_are_read)
{
	test_subject_needs("clang ld.lld");
	test_run("clang --target=i386-linux-gnu -fuse-ld=lld -shared -nostdlib "
		 "-Wl,--build-id=0x0123ab " TEST_PROGRAMS "/labels.s -o labels");
	check_labels("labels");
	SONDE_SCOPED(test_subject) subject = test_subject_open("labels");
	assert_false(sonde_elf_info(subject.elf)->is_64_bit);
	assert_string_equal(sonde_elf_info(subject.elf)->build_id, "0123ab");
}

TEST(mini_debug_info_names_a_stripped_file)
{
	test_subject_needs("gcc objcopy xz");
	test_run("gcc -shared -nostdlib " TEST_PROGRAMS "/labels.s -o labels && "
		 "objcopy --only-keep-debug labels mini && xz -f mini && strip labels && "
		 "objcopy --add-section .gnu_debugdata=mini.xz labels");
	check_labels("labels");
}

/// Does to the file's dynamic section what glibc's loader does.
static void relocate(struct sonde_buffer *image, uint64_t bias)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->data;
	const Elf64_Phdr *segment = (const Elf64_Phdr *)(image->data + header->e_phoff);
	while (segment->p_type != PT_DYNAMIC)
		segment++;
	for (Elf64_Dyn *entry = (Elf64_Dyn *)(image->data + segment->p_offset); entry->d_tag;
	     entry++) {
		if (entry->d_tag == DT_SYMTAB || entry->d_tag == DT_STRTAB ||
		    entry->d_tag == DT_HASH || entry->d_tag == DT_GNU_HASH)
			entry->d_un.d_ptr += bias;
	}
}

TEST(image_without_sections_has_its_dynamic_symbols)
{
	test_subject_needs("gcc");
	for (int variant = 0; variant < 4; variant++) {
		test_run("gcc -shared -fPIC -Wl,--hash-style=%s,--build-id=0xfeed " TEST_C_PROGRAM
			 " -o library",
			 variant & 1 ? "gnu" : "sysv");
		struct sonde_buffer image = test_read_file(test_path("library"));
		((Elf64_Ehdr *)image.data)->e_shoff = 0;
		uint64_t bias = 0x7f1234560000;
		relocate(&image, variant & 2 ? bias : 0);
		struct sonde_elf *elf = NULL;
		assert_ok(sonde_elf_from_image(&image, bias, &elf));
		SONDE_SCOPED(test_subject) subject = test_subject_of(elf, "library");
		assert_string_equal(sonde_elf_info(elf)->build_id, "feed");
		const char *names[] = { "main", "outer", "second", "discarded" };
		for (size_t i = 0; i < SONDE_COUNT(names); i++)
			test_subject_expect(&subject, names[i]);
	}
}

TEST(vdso_is_named)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		skip();
	struct sonde_buffer image = { 0 };
	sonde_buffer_add(&image, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
	struct sonde_elf *elf = NULL;
	assert_ok(sonde_elf_from_image(&image, (uintptr_t)header, &elf));
	SONDE_SCOPED(test_subject) subject = test_subject_of(elf, "[vdso]");
	test_subject_expect(&subject, "*clock_gettime*");
}

/// Each stub that the disassembler names has that name from its first byte to its jump.
static void compare_stubs(struct test_subject *subject, const char *disassembler)
{
	test_run(
		"%s -d %s | sed -n 's/^\\([0-9a-f]*\\) <\\([a-z_]*@plt\\)>:$/\\1 \\2/p' >stubs.txt",
		disassembler, subject->path);
	FILE *list = fopen(test_path("stubs.txt"), "r");
	uint64_t svma, count = 0;
	for (char name[64]; fscanf(list, "%" SCNx64 " %63s", &svma, name) == 2; count++) {
		assert_string_equal(test_subject_describe(subject, svma), name);
		assert_string_equal(test_subject_describe(subject, svma + 5), name);
	}
	fclose(list);
	assert_true(count > 0);
}

TEST(stubs_are_named_after_their_targets)
{
	test_subject_needs("gcc objdump ld.lld");
	const char *flags[] = { "", "-no-pie", "-Wl,-z,now", "-fuse-ld=lld",
#ifdef __x86_64__
				"-fcf-protection -Wl,-z,ibtplt"
#endif
	};
	for (size_t i = 0; i < SONDE_COUNT(flags); i++) {
		print_message("gcc %s\n", flags[i]);
		test_run("gcc %s " TEST_PROGRAMS "/stubs.c -o stubs", flags[i]);
		SONDE_SCOPED(test_subject) subject = test_subject_open("stubs");
		compare_stubs(&subject, "objdump");
		test_subject_expect(&subject, "free@plt");
		test_subject_expect(&subject, "chosen@plt");
	}
}

TEST(arm64_stubs_are_named)
{
	test_subject_needs("clang ld.lld llvm-objdump");
	test_run("echo 'int one(void), two(void); int f(void) { return one() + two(); }' | "
		 "clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib -xc - -o arm");
	SONDE_SCOPED(test_subject) subject = test_subject_open("arm");
	compare_stubs(&subject, "llvm-objdump");
}

TEST_MAIN(cmocka_unit_test(symbols_name_only_what_their_sizes_cover),
	  cmocka_unit_test(files_of_32_bits_are_read),
	  cmocka_unit_test(mini_debug_info_names_a_stripped_file),
	  cmocka_unit_test(image_without_sections_has_its_dynamic_symbols),
	  cmocka_unit_test(vdso_is_named), cmocka_unit_test(stubs_are_named_after_their_targets),
	  cmocka_unit_test(arm64_stubs_are_named))
