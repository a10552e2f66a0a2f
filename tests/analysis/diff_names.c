#include "analysis/diff/stable_names.h"
#include "support/test.h"

static void assert_stable(void (*add)(struct sonde_buffer *, const char *),
			  const char *const (*pairs)[2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		SONDE_SCOPED(sonde_buffer) name = { 0 };
		add(&name, pairs[i][0]);
		assert_string_equal(sonde_buffer_text(&name), pairs[i][1] ?: pairs[i][0]);
	}
}

TEST(functions_lose_what_a_rebuild_changes)
{
	static const char *const pairs[][2] = {
		{ "parse.isra.0", "parse" },
		{ "parse.constprop.3.part.0.cold", "parse" },
		{ "parse.llvm.1234567890123456789", "parse" },
		{ "app::run [clone .isra.0] [clone .cold]", "app::run" },
		{ "core::fmt::write::h0123456789abcdef", "core::fmt::write" },
		{ "app[3f9a01bc55d2e7a1]::main::{closure#12}", "app::main::{closure}" },
		{ "app::{impl#4}::next", "app::{impl}::next" },
		{ "main::{lambda(int)#2}::operator()", "main::{lambda(int)}::operator()" },
		{ "main::$_13::operator()", "main::$_::operator()" },
		{ "f::'lambda0'(int)::operator()", "f::'lambda'(int)::operator()" },
		{ "main.run.func2.1", "main.run.func" },
		{ "App.lambda$main$3", "App.lambda$main" },
		{ "App$$Lambda$14/0x0000000800c01234.run", "App$$Lambda.run" },
	};
	assert_stable(sonde_add_stable_function_name, pairs, SONDE_COUNT(pairs));
}

TEST(other_numbers_and_dots_stay)
{
	static const char *const pairs[][2] = {
		{ "sha256" },	    { "array.part" },	    { "cache.coldest" },
		{ "Object.clone" }, { "Array<int, 3>" },    { "app::hash" },
		{ "app::h264" },    { "main.func1Helper" }, { "Outer$1.run" },
		{ "Buffer[4096]" }, { "x [clone .cut" },    { "" },
	};
	assert_stable(sonde_add_stable_function_name, pairs, SONDE_COUNT(pairs));
}

TEST(modules_and_files_lose_versions_and_hashes)
{
	static const char *const modules[][2] = {
		{ "/lib/libssl.so.1.1", "libssl.so" },
		{ "libc-2.31.so", "libc.so" },
		{ "libstd-3f9a01bc55d2e7a1.so", "libstd.so" },
		{ "/tmp/app (deleted)", "app" },
		{ "libx264.so" },
	};
	static const char *const files[][2] = {
		{ "https://example.com/js/main.3f2a1b9c.js?v=2", "main.js" },
		{ "/a/node_modules/b/node_modules/c/index.js", "c/index.js" },
		{ "/build/7/src/face.c", "face.c" },
	};
	assert_stable(sonde_add_stable_module_name, modules, SONDE_COUNT(modules));
	assert_stable(sonde_add_stable_file_name, files, SONDE_COUNT(files));
}

TEST_MAIN(cmocka_unit_test(functions_lose_what_a_rebuild_changes),
	  cmocka_unit_test(other_numbers_and_dots_stay),
	  cmocka_unit_test(modules_and_files_lose_versions_and_hashes))
