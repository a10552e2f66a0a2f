#include "support/scratch.h"
#include "support/test.h"
#include "symbols/demangle.h"
#include "symbols/source_path.h"
#include "symbols/subject.h"

TEST(symbols_become_bare_names)
{
	static const char *const cases[][2] = {
		{ "plain", "plain" },
		{ "f.part.0.lto_priv.12.cold", "f" },
		{ "f.constprop.0.isra.0", "f" },
		{ "f.llvm.1234567", "f" },
		{ "main.main.func1.2", "main.main.func1.2" },
		{ ".cold", ".cold" },
		{ "_ZNK4shop4CartIlE3addEl.cold", "shop::Cart<long>::add" },
		{ "_Z3maxIiET_S0_S0_", "max<int>" },
		{ "_ZN4shop4nameB5cxx11Ev", "shop::name" },
		{ "_ZN4shop5outer17h0123456789abcdefE.llvm.42", "shop::outer" },
		{ "_RNvNtCs1234_6sample4shop5outer", "sample::shop::outer" },
		{ "_D4shop5outerFiZv", "shop.outer" },
		{ "_Znonsense", "_Znonsense" },
	};
	for (size_t i = 0; i < SONDE_COUNT(cases); i++) {
		SONDE_SCOPED(sonde_buffer) name = { 0 };
		sonde_demangle(&name, cases[i][0]);
		assert_string_equal(sonde_buffer_text(&name), cases[i][1]);
	}
}

TEST(long_symbol_is_demangled)
{
	SONDE_AUTO_FREE char *symbol = sonde_format("_ZN4shop2000x%01999dEv", 0);
	SONDE_SCOPED(sonde_buffer) name = { 0 };
	sonde_demangle(&name, symbol);
	assert_memory_equal(name.data, "shop::x0", 8);
}

TEST(symbol_for_a_huge_name_stays_as_it_is)
{
	// Each argument is a pair of the one before.
	SONDE_SCOPED(sonde_buffer) symbol = { 0 };
	sonde_buffer_add_text(&symbol, "_Z1fI1PIiiE");
	for (const char *last = "123456789ABCDEFGHIJK"; *last; last++)
		sonde_buffer_printf(&symbol, "S0_IS%c_S%c_E", *last, *last);
	sonde_buffer_add_text(&symbol, "Evv");
	SONDE_SCOPED(sonde_buffer) name = { 0 };
	sonde_demangle(&name, sonde_buffer_text(&symbol));
	assert_string_equal(sonde_buffer_text(&name), sonde_buffer_text(&symbol));
}

TEST(source_paths_have_one_spelling)
{
	static const char *const cases[][4] = {
		{ "/no/build", "../src/./a", "b.c", "/no/src/a/b.c" },
		{ "/no/build", "/no//include/", "b.h", "/no/include/b.h" },
		{ "/no/build", "src", "/no/b.c", "/no/b.c" },
		{ "./io", "../../../x", "b.c", "../../x/b.c" },
		{ "/", "..", "no.c", "/no.c" },
		{ "", "", "b.c", "b.c" },
	};
	for (size_t i = 0; i < SONDE_COUNT(cases); i++) {
		SONDE_AUTO_FREE char *path =
			sonde_source_path(cases[i][0], cases[i][1], cases[i][2]);
		assert_string_equal(path, cases[i][3]);
	}
}

TEST(kernel_symbols_own_only_their_text)
{
	static const char list[] = "0000000000000000 A fixed_percpu_data\n"
				   "ffffffff81000000 T _stext\n"
				   "ffffffff81000000 T startup\n"
				   "ffffffff81000100 t work.isra.0\n"
				   "ffffffff81003000 T _etext\n"
				   "ffffffff81200000 D table\n"
				   "ffffffffc0002000 t disk_last\t[disk]\n"
				   "ffffffffc0000000 t disk_first\t[disk]\n"
				   "ffffffffc0008000 t bpf_prog_1_a\t[bpf]\n"
				   "ffffffffc000c000 t bpf_prog_2_b\t[bpf]\n";
	const char *path = test_write_file("kallsyms", list, sizeof list - 1);
	uint64_t base = sonde_kernel_base(path);
	assert_int_equal(base, 0xffffffff81000000);
	static const struct {
		uint64_t address;
		const char *name;
	} expected[] = {
		{ 0xffffffff80ffffff, "" },
		{ 0xffffffff81000000, "startup" },
		{ 0xffffffff81002fff, "work" },
		{ 0xffffffff81003000, "" },
		{ 0xffffffff81200000, "" },
		{ 0xffffffffc0001fff, "disk_first" },
		{ 0xffffffffc0002010, "disk_last" },
		{ 0xffffffffc0003000, "" },
		{ 0xffffffffc0008010, "bpf_prog_1_a" },
		{ 0xffffffffc000a000, "" },
		{ 0xffffffffc000d000, "" },
	};
	SONDE_SCOPED(test_subject) kernel = { .symbolizer = sonde_symbolizer_for_kernel(path) };
	for (size_t i = 0; i < SONDE_COUNT(expected); i++)
		assert_string_equal(test_subject_describe(&kernel, expected[i].address - base),
				    expected[i].name);
	assert_null(sonde_symbolizer_problem(kernel.symbolizer));
}

TEST(hidden_kernel_addresses_name_nothing)
{
	static const char list[] = "0000000000000000 T _stext\n0000000000000000 T startup\n";
	const char *path = test_write_file("hidden", list, sizeof list - 1);
	assert_int_equal(sonde_kernel_base(path), 0);
	SONDE_SCOPED(test_subject) kernel = { .symbolizer = sonde_symbolizer_for_kernel(path) };
	assert_string_equal(test_subject_describe(&kernel, 0), "");
	assert_contains(sonde_symbolizer_problem(kernel.symbolizer), "kptr_restrict");
}

TEST_MAIN(cmocka_unit_test(symbols_become_bare_names), cmocka_unit_test(long_symbol_is_demangled),
	  cmocka_unit_test(symbol_for_a_huge_name_stays_as_it_is),
	  cmocka_unit_test(source_paths_have_one_spelling),
	  cmocka_unit_test(kernel_symbols_own_only_their_text),
	  cmocka_unit_test(hidden_kernel_addresses_name_nothing))
