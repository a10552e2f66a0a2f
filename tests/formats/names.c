#include "formats/names.h"
#include "profile/builder.h"
#include "support/test.h"

TEST(symbols_become_bare_names_with_the_right_flags)
{
	static const struct {
		const char *symbol, *name;
		uint32_t flags;
	} cases[] = {
		{ "_ZN3app5parseEPKc", "app::parse" },
		{ "app::parse(char const*, void (*)(int)) const", "app::parse" },
		{ "app::Less::operator()(int, int) const &", "app::Less::operator()" },
		{ "app::Less::operator()", "app::Less::operator()" },
		{ "(anonymous namespace)::run(int)", "(anonymous namespace)::run" },
		{ "app::run(int)::{lambda(int)#1}", "app::run(int)::{lambda(int)#1}" },
		{ "main.(*Server).Run", "main.(*Server).Run" },
		{ "Foo::bar (a.py:3)", "Foo::bar (a.py:3)" },
		{ "work.isra.0", "work" },
		{ "(idle)", "(idle)", SONDE_FUNCTION_PSEUDO },
		{ "[unknown]", "[unknown]", SONDE_FUNCTION_UNNAMED },
		{ "libstdc++.so+0x1f40", "libstdc++.so+0x1f40", SONDE_FUNCTION_UNNAMED },
		{ "0xygen", "0xygen" },
	};
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	for (size_t i = 0; i < SONDE_COUNT(cases); i++) {
		struct sonde_function function = { .name = sonde_profile_string(profile,
										cases[i].symbol) };
		uint32_t id = sonde_import_symbol(profile, function);
		function = profile->functions.items[id];
		assert_string_equal(sonde_profile_text(profile, function.name), cases[i].name);
		assert_int_equal(function.flags, cases[i].flags);
	}
}

TEST_MAIN(cmocka_unit_test(symbols_become_bare_names_with_the_right_flags))
