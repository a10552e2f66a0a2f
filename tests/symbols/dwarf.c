#include "base/text.h"
#include "support/scratch.h"
#include "support/test.h"
#include "symbols/subject.h"

static void check_c_program(const char *name, const char *reference)
{
	SONDE_SCOPED(test_subject) subject = test_subject_open(name);
	const char *copies[] = { "outer first.c:11;middle shared.h:11;leaf shared.h:6",
				 "second second.c:10;middle shared.h:11;leaf shared.h:6",
				 "leaf shared.h:6" };
	const char *declared_file = NULL;
	for (size_t i = 0; i < SONDE_COUNT(copies); i++) {
		struct sonde_symbol_chain chain = sonde_symbolizer_resolve(
			subject.symbolizer, test_subject_expect(&subject, copies[i]));
		const struct sonde_symbol *leaf = &chain.items[chain.count - 1];
		if (!declared_file)
			declared_file = leaf->declared_file;
		assert_string_equal(leaf->declared_file, declared_file);
		assert_string_equal(leaf->file, declared_file);
		assert_int_equal(leaf->declared_line, 4);
	}
	assert_true(declared_file[0] == '/' &&
		    sonde_ends_with(declared_file, "/programs/shared.h"));
	assert_null(sonde_symbolizer_problem(subject.symbolizer));
	if (reference)
		test_subject_compare_with_llvm(&subject, reference);
}

static void check_c_builds(const char *compiler, const char *const *flags)
{
	for (; *flags; flags++) {
		print_message("%s %s\n", compiler, *flags);
		test_run("%s -O2 -g %s " TEST_C_PROGRAM " -o program", compiler, *flags);
		check_c_program("program", "program");
	}
}

TEST(gcc_gives_inlined_frames_and_lines)
{
	test_subject_needs("gcc");
	check_c_builds("gcc", (const char *[]){ "-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-O0",
						"-no-pie", "-gz=zlib", "-gz=zlib-gnu", NULL });
}

TEST(clang_gives_inlined_frames_and_lines)
{
	test_subject_needs("clang");
	check_c_builds("clang", (const char *[]){ "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64",
						  "-gdwarf-5 -ffunction-sections", NULL });
}

TEST(link_time_optimisation_keeps_names)
{
	test_subject_needs("gcc clang ld.lld");
	test_run("gcc -O2 -g -flto -rdynamic " TEST_C_PROGRAM " -o program");
	check_c_program("program", NULL);
	check_c_builds("clang", (const char *[]){ "-flto -fuse-ld=lld -rdynamic",
						  "-flto=thin -fuse-ld=lld -rdynamic", NULL });
}

TEST(split_dwarf_is_read_from_dwo_files_and_packages)
{
	test_subject_needs("gcc clang llvm-dwp");
	const char *builds[] = { "gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4",
				 "clang -gdwarf-5" };
	for (size_t i = 0; i < SONDE_COUNT(builds); i++) {
		print_message("%s\n", builds[i]);
		test_run("rm -f *.dwp && %s -O2 -gsplit-dwarf -c " TEST_C_PROGRAM
			 " && gcc first.o second.o -o split",
			 builds[i]);
		check_c_program("split", NULL);
		// llvm-dwp 14 never finishes with gcc's DWARF 5.
		if (strcmp(builds[i], "gcc -gdwarf-5") == 0)
			continue;
		test_run("llvm-dwp first.dwo second.dwo -o split.dwp && rm *.dwo");
		check_c_program("split", NULL);
	}
}

TEST(stale_dwo_file_is_refused)
{
	test_subject_needs("gcc");
	test_run("gcc -O2 -g -gsplit-dwarf -c " TEST_C_PROGRAM
		 " && gcc first.o second.o -o stale && "
		 "gcc -O2 -g -gsplit-dwarf -Douter=impostor -c " TEST_PROGRAMS "/first.c");
	SONDE_SCOPED(test_subject) subject = test_subject_open("stale");
	assert_false(test_subject_find(&subject, "*impostor*"));
	test_subject_expect(&subject, "outer *");
	assert_contains(sonde_symbolizer_problem(subject.symbolizer), ".dwo");
}

TEST(discarded_functions_name_nothing)
{
	test_subject_needs("gcc clang ld.lld ld.gold");
	const char *builds[] = { "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -fuse-ld=gold",
				 "clang -gdwarf-4 -fuse-ld=lld", "clang -gdwarf-5 -fuse-ld=lld" };
	for (size_t i = 0; i < SONDE_COUNT(builds); i++) {
		test_run("%s -O2 -g -ffunction-sections -Wl,--gc-sections " TEST_C_PROGRAM
			 " -o program",
			 builds[i]);
		check_c_program("program", NULL);
		SONDE_SCOPED(test_subject) subject = test_subject_open("program");
		assert_false(test_subject_find(&subject, "*discarded*"));
		assert_false(test_subject_find(&subject, "_start *"));
	}
}

TEST(cold_part_has_its_functions_name)
{
	test_subject_needs("gcc");
	test_run("gcc -O2 -g -freorder-blocks-and-partition " TEST_C_PROGRAM " -o program");
	SONDE_SCOPED(test_subject) subject = test_subject_open("program");
	uint64_t svma = test_subject_expect(&subject, "outer first.c:14");
	const struct sonde_symbol *frame = sonde_symbolizer_resolve(subject.symbolizer, svma).items;
	assert_string_equal(frame->system_name, "outer.cold");
	assert_int_equal(frame->declared_line, 9);
}

static void build_with_debug_file(const char *flags)
{
	test_run("rm -rf debug root .debug *.debug && gcc -O2 -g %s " TEST_C_PROGRAM " -o whole && "
		 "objcopy --only-keep-debug whole whole.debug && strip whole -o bare",
		 flags);
}

TEST(debug_file_is_found_by_build_id)
{
	test_subject_needs("gcc objcopy");
	const char *trees[] = { "debug", "root/usr/lib/debug" };
	for (size_t i = 0; i < SONDE_COUNT(trees); i++) {
		build_with_debug_file("-Wl,--build-id=0xabcdef01");
		test_run("mkdir -p %s/.build-id/ab && mv whole.debug %s/.build-id/ab/cdef01.debug",
			 trees[i], trees[i]);
		check_c_program("bare", "whole");
	}
}

TEST(overwritten_debug_file_names_nothing)
{
	test_subject_needs("gcc objcopy");
	build_with_debug_file("");
	test_run("objcopy --add-gnu-debuglink=whole.debug bare");
	SONDE_SCOPED(test_subject) subject = test_subject_open("bare");
	uint64_t svma = test_subject_expect(&subject, "outer *");
	test_run("cat bare >whole.debug");
	assert_string_equal(test_subject_describe(&subject, svma), "");
	assert_contains(sonde_symbolizer_problem(subject.symbolizer), "overwritten");
}

TEST(zstd_sections_are_inflated)
{
	test_subject_needs("gcc objcopy");
	if (system("objcopy --help | grep -q zstd") != 0)
		skip();
	test_run("gcc -O2 -g " TEST_C_PROGRAM " -o whole && "
		 "objcopy --compress-debug-sections=zstd whole small");
	check_c_program("small", "whole");
}

TEST(debug_link_is_followed_only_to_the_matching_file)
{
	test_subject_needs("gcc objcopy");
	const char *identities[] = { "-Wl,--build-id", "-Wl,--build-id=none" };
	const char *replacements[] = { "cp other .debug/whole.debug", "mkfifo .debug/whole.debug" };
	for (size_t i = 0; i < SONDE_COUNT(identities); i++) {
		build_with_debug_file(identities[i]);
		test_run("objcopy --add-gnu-debuglink=whole.debug bare && mkdir .debug && "
			 "mv whole.debug .debug");
		check_c_program("bare", NULL);
		test_run("gcc -O2 -g %s -Douter=impostor " TEST_C_PROGRAM " -o other",
			 identities[i]);
		for (size_t j = 0; j < SONDE_COUNT(replacements); j++) {
			test_run("rm .debug/whole.debug && %s", replacements[j]);
			SONDE_SCOPED(test_subject) subject = test_subject_open("bare");
			assert_false(test_subject_find(&subject, "*main*"));
			assert_contains(sonde_symbolizer_problem(subject.symbolizer), "stripped");
		}
	}
}

/// Leaves `name`, and the file "common" that it shares with a copy of itself.
static void build_with_dwz(const char *name, const char *flags)
{
	test_run("gcc -O2 -g -Ddiscarded='static discarded' %s " TEST_C_PROGRAM
		 " -o whole && cp whole copy && "
		 "cp whole %s && dwz -m common -M common copy %s",
		 flags, name, name);
}

TEST(dwz_file_is_used_only_if_it_matches)
{
	test_subject_needs("gcc dwz");
	build_with_dwz("shrunk", "");
	check_c_program("shrunk", "whole");
	build_with_dwz("other", "-Dmiddle=forged");
	SONDE_SCOPED(test_subject) subject = test_subject_open("shrunk");
	assert_false(test_subject_find(&subject, "*forged*"));
	test_subject_expect(&subject, "outer*");
	assert_contains(sonde_symbolizer_problem(subject.symbolizer), "dwz");
}

TEST(cpp_names_are_qualified_and_have_no_parameters)
{
	test_subject_needs("g++ clang++");
	const char *builds[] = { "g++ -O2", "g++ -O2 -flto -rdynamic", "g++ -O0", "clang++ -O2",
				 "g++ -O2 -gdwarf-4 -fdebug-types-section" };
	for (size_t i = 0; i < SONDE_COUNT(builds); i++) {
		print_message("%s\n", builds[i]);
		test_run("%s -g " TEST_PROGRAMS "/scopes.cpp -o scopes", builds[i]);
		SONDE_SCOPED(test_subject) subject = test_subject_open("scopes");
		uint64_t svma = test_subject_expect(
			&subject,
			"shop::visit scopes.cpp:26;shop::visit*::operator() scopes.cpp:25;"
			"shop::(anonymous namespace)::Till::ring scopes.cpp:19;"
			"shop::Cart<long>::add scopes.cpp:8");
		struct sonde_symbol_chain chain =
			sonde_symbolizer_resolve(subject.symbolizer, svma);
		assert_string_equal(chain.items[0].system_name, "_ZN4shop5visitEiPKc");
		assert_int_equal(chain.items[2].declared_line, 17);
	}
}

TEST(line_tables_alone_keep_the_qualified_name)
{
	test_subject_needs("clang++");
	test_run("clang++ -O2 -gline-tables-only " TEST_PROGRAMS "/scopes.cpp -o scopes");
	SONDE_SCOPED(test_subject) subject = test_subject_open("scopes");
	test_subject_expect(&subject, "shop::visit scopes.cpp:26;*;add scopes.cpp:8");
}

TEST(rust_names_have_no_hash)
{
	test_subject_needs("rustc");
	const char *flags[] = { "", "-C symbol-mangling-version=v0" };
	for (size_t i = 0; i < SONDE_COUNT(flags); i++) {
		test_run("rustc -O -g %s " TEST_PROGRAMS "/sample.rs -o rusty", flags[i]);
		SONDE_SCOPED(test_subject) subject = test_subject_open("rusty");
		test_subject_expect(&subject,
				    "sample::shop::outer sample.rs:10;sample::shop::leaf *");
		test_subject_compare_with_llvm(&subject, "rusty");
	}
}

TEST_MAIN(cmocka_unit_test(gcc_gives_inlined_frames_and_lines),
	  cmocka_unit_test(clang_gives_inlined_frames_and_lines),
	  cmocka_unit_test(link_time_optimisation_keeps_names),
	  cmocka_unit_test(split_dwarf_is_read_from_dwo_files_and_packages),
	  cmocka_unit_test(stale_dwo_file_is_refused),
	  cmocka_unit_test(discarded_functions_name_nothing),
	  cmocka_unit_test(cold_part_has_its_functions_name),
	  cmocka_unit_test(debug_file_is_found_by_build_id),
	  cmocka_unit_test(overwritten_debug_file_names_nothing),
	  cmocka_unit_test(zstd_sections_are_inflated),
	  cmocka_unit_test(debug_link_is_followed_only_to_the_matching_file),
	  cmocka_unit_test(dwz_file_is_used_only_if_it_matches),
	  cmocka_unit_test(cpp_names_are_qualified_and_have_no_parameters),
	  cmocka_unit_test(line_tables_alone_keep_the_qualified_name),
	  cmocka_unit_test(rust_names_have_no_hash))
