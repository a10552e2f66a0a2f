#include "profile/builder.h"
#include "profile/call_tree.h"
#include "support/sketch.h"
#include "support/test.h"

TEST(equal_rows_get_one_id)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("1 main@app;work@app\n2 main@app;work@app");
	assert_int_equal(profile->modules.count, 2);
	assert_int_equal(profile->functions.count, 3);
	assert_int_equal(profile->stacks.count, 3);
	struct sonde_module module = profile->modules.items[1];
	module.problem = sonde_profile_string(profile, "stripped");
	assert_int_equal(sonde_profile_module(profile, module), 1);
}

TEST(finishing_names_a_location_by_its_module_and_address)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("1 main@/lib/libz.so");
	uint32_t location = sonde_profile_location(profile, (struct sonde_location){ 0x2f40, 1 });
	assert_ok(sonde_profile_finish(profile));
	const struct sonde_function *function = sonde_profile_function_at(profile, location);
	assert_string_equal(sonde_profile_text(profile, function->name), "libz.so+0x2f40");
	assert_true(function->flags & SONDE_FUNCTION_UNNAMED);
}

TEST(validation_finds_loops_and_missing_rows)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("1 main;^work;leaf");
	uint32_t *const fields[] = {
		&profile->stacks.items[1].parent,    &profile->frames.items[1].inlined_into,
		&profile->functions.items[1].module, &profile->threads.items[0].process,
		&profile->locations.items[1].module,
	};
	for (size_t i = 0; i < SONDE_COUNT(fields); i++) {
		*fields[i] = 1;
		assert_fails(sonde_profile_validate(profile), "does not exist");
		*fields[i] = 0;
	}
	assert_ok(sonde_profile_validate(profile));
}

TEST(the_call_tree_merges_inlined_and_called_copies_of_a_function)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("1 main#1;^work#5\n1 main#2;work#6");
	SONDE_AUTO_FREE uint32_t *keys = sonde_function_keys(profile);
	SONDE_SCOPED(sonde_call_tree) tree = sonde_call_tree_build(profile, keys);
	assert_int_equal(tree.nodes.count, 3);
	assert_int_equal(tree.node_of_stack[1], tree.node_of_stack[3]);
}

TEST_MAIN(cmocka_unit_test(equal_rows_get_one_id),
	  cmocka_unit_test(finishing_names_a_location_by_its_module_and_address),
	  cmocka_unit_test(validation_finds_loops_and_missing_rows),
	  cmocka_unit_test(the_call_tree_merges_inlined_and_called_copies_of_a_function))
