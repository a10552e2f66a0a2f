#include "analysis/quality.h"
#include "profile/builder.h"
#include "support/sketch.h"
#include "support/test.h"

static struct sonde_quality quality_of(const struct sonde_profile *profile)
{
	SONDE_SCOPED(sonde_tally) tally = { 0 };
	sonde_tally_add(&tally, profile);
	return sonde_quality_of(&tally, profile);
}

TEST(a_stack_is_cut_by_its_error_or_its_root)
{
	SONDE_AUTO(sonde_profile)
	profile = test_sketch("cut copy_limit\n4 [truncated];a\n"
			      "cut theirs\n2 a\n"
			      "1 [truncated];a;b\n"
			      "8 a;[truncated]");
	SONDE_SCOPED(sonde_quality) quality = quality_of(profile);
	const struct sonde_flaw *cut = &quality.flaws[SONDE_FLAW_TRUNCATED];
	assert_int_equal(cut->amount, 7);
	assert_int_equal(cut->causes.count, 3);
	assert_string_equal(cut->causes.items[0].cause, "copy_limit");
	assert_string_equal(cut->causes.items[1].meaning, "theirs");
}

TEST(only_the_innermost_frame_makes_a_sample_unnamed)
{
	SONDE_AUTO(sonde_profile)
	profile = test_sketch(
		"problem /lib/z stripped\n1 ?z+0x1@/lib/z;a\n2 a;?z+0x1@/lib/z\n4 (idle)");
	SONDE_SCOPED(sonde_quality) quality = quality_of(profile);
	const struct sonde_flaw *unnamed = &quality.flaws[SONDE_FLAW_UNNAMED];
	assert_int_equal(unnamed->amount, 2);
	assert_string_equal(unnamed->causes.items[0].module, "z");
	assert_string_equal(unnamed->causes.items[0].meaning, "stripped");
	assert_true(quality.samples == 7 && quality.idle_samples == 4);
}

TEST(the_tally_outlives_samples_and_waits_for_names)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("thread 1 app 1 a\n1 known");
	SONDE_SCOPED(sonde_tally) tally = { 0 };
	uint32_t location = 0;
	for (uint64_t address = 1; address <= 3; address++) {
		location = sonde_profile_location(profile, (struct sonde_location){ address });
		struct sonde_sample sample = { .metrics = 1, .values = { 10 } };
		sample.thread = sonde_profile_add_thread(profile, 1, (int64_t)address + 1);
		sample.stack = sonde_profile_stack(profile, 0, location);
		sonde_profile_add_sample(profile, &sample);
		sonde_tally_add(&tally, profile);
		sonde_profile_forget_events(profile);
	}
	profile->names.items[location] = profile->names.items[1];
	SONDE_SCOPED(sonde_quality) quality = sonde_quality_of(&tally, profile);
	assert_true(quality.samples == 31 && quality.threads == 4 && quality.processes == 1);
	assert_int_equal(quality.flaws[SONDE_FLAW_UNNAMED].amount, 20);
}

TEST(only_rows_with_the_chosen_metric_count)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("5 a");
	int wall = sonde_profile_metric(profile, SONDE_METRIC_WALL, SONDE_UNIT_NANOSECONDS);
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	sonde_sample_set(&sample, wall, 900);
	sonde_profile_add_sample(profile, &sample);
	SONDE_SCOPED(sonde_quality) by_samples = quality_of(profile);
	assert_int_equal(by_samples.samples, 5);
	profile->default_metric = (uint32_t)wall;
	SONDE_SCOPED(sonde_quality) by_wall = quality_of(profile);
	assert_int_equal(by_wall.samples, 1);
}

TEST_MAIN(cmocka_unit_test(a_stack_is_cut_by_its_error_or_its_root),
	  cmocka_unit_test(only_the_innermost_frame_makes_a_sample_unnamed),
	  cmocka_unit_test(the_tally_outlives_samples_and_waits_for_names),
	  cmocka_unit_test(only_rows_with_the_chosen_metric_count))
