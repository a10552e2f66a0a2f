#include "exchange.h"

#define STRINGS "6'' 6'sample' 6'count' 6'wall' 6'milliseconds' 6'main' 6'inner' 6'/lib/z.so' "

TEST(ids_inlining_units_and_offsets_are_resolved)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_ok(read_encoded(
		"2{1=0xffffffffff 1=1 2=3 2=7} 4{1=1 4{1=9 2=5} 4{1=8}} 1{1=1 2=2}"
		"4{1=0xffffffffff 2=4 3=0x7f0000001040} 5{1=8 2=5} 5{1=9 2=6} 14=3 "
		"3{1=4 2=0x7f0000001000 3=0x7f0000002000 4=0x3000 5=7} 1{1=3 2=4}" STRINGS,
		&profile));
	assert_rows(profile, "3 main;^inner;z.so+0x3040\n");
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	assert_int_equal(profile->default_metric, sonde_profile_find_metric(profile, "samples"));
	assert_int_equal(sonde_samples_next(&samples)->values[1], 7000000);
}

TEST(faults_are_named)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_fails(read_encoded("1{1=1 2=2} 2{1=5 2=1}" STRINGS, &profile),
		     "location 5 does not exist");
	assert_fails(read_encoded("1{1=1 2=2} 2{2=1 2=1}" STRINGS, &profile), "2 values for 1");
	assert_fails(read_encoded("1{1=1 2=99}" STRINGS, &profile), "string 99 does not exist");
	assert_fails(read_encoded("4{1=1} 4{1=1}" STRINGS, &profile), "id 1 is used twice");
	const uint64_t legacy[] = { 0, 3, 0, 10000, 0 };
	assert_fails(test_read_profile(legacy, sizeof legacy, NULL, &profile), "gperftools");
	assert_fails(test_read_profile("heap profile: 1: 2", 18, NULL, &profile), "text heap");
}

TEST(random_profiles_keep_stacks_threads_and_metrics)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		SONDE_AUTO(sonde_profile) profile = valid_random_profile(seed, 200);
		SONDE_AUTO(sonde_profile) copy = read_back(profile, "pprof");
		assert_same_profile(copy, profile, TEST_THREADS | TEST_ALL_METRICS);
		SONDE_AUTO(sonde_profile) again = read_back(copy, "pprof");
		assert_same_profile(again, copy, TEST_SOURCE | TEST_CONTEXT | TEST_ALL_METRICS);
	}
}

TEST(damage_is_survived)
{
	assert_survives_damage("pprof");
}

TEST_MAIN(cmocka_unit_test(ids_inlining_units_and_offsets_are_resolved),
	  cmocka_unit_test(faults_are_named),
	  cmocka_unit_test(random_profiles_keep_stacks_threads_and_metrics),
	  cmocka_unit_test(damage_is_survived))
