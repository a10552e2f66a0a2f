#include "profile/copy.h"
#include "base/clock.h"
#include "profile/builder.h"
#include "profile/markers.h"
#include "profile/samples.h"
#include "support/sketch.h"
#include "support/test.h"

static struct sonde_profile *merged(const struct sonde_profile *a, const struct sonde_profile *b)
{
	struct sonde_profile *profile = sonde_profile_create();
	assert_ok(sonde_profile_copy(profile, a, &(struct sonde_selection){ 0 }));
	assert_ok(sonde_profile_copy(profile, b, &(struct sonde_selection){ 0 }));
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

TEST(merging_shares_names_and_keeps_threads_apart)
{
	SONDE_AUTO(sonde_profile) a = test_sketch("thread 1 app 1 a\n1 main;^x\nlost ring_full 2");
	SONDE_AUTO(sonde_profile)
	b = test_sketch("thread 1 app 1 b\n2 y\n3 main;^x\n4\nlost ring_full 5");
	SONDE_AUTO(sonde_profile) both = merged(a, b);
	SONDE_AUTO_FREE char *rows = test_sketch_of(both);
	assert_string_equal(rows, "1 main;^x\n2 y\n3 main;^x\n4\n");
	assert_int_equal(both->stacks.count, 3);
	assert_int_equal(both->threads.count, 3);
	assert_string_equal(sonde_profile_text(both, both->threads.items[2].name), "b");
	assert_int_equal(*sonde_profile_loss(both, SONDE_LOSS_SAMPLES, "ring_full"), 7);
}

TEST(metrics_are_matched_by_name_and_unit)
{
	SONDE_AUTO(sonde_profile) a = test_sketch("1 a");
	SONDE_AUTO(sonde_profile) b = sonde_profile_create();
	sonde_profile_metric(b, "heap", SONDE_UNIT_BYTES);
	test_sketch_add(b, "2 b");
	SONDE_AUTO(sonde_profile) both = merged(a, b);
	SONDE_AUTO_FREE char *rows = test_sketch_of(both);
	assert_string_equal(rows, "1 a\n2 b\n");
	assert_int_equal(both->metrics.count, 3);
	assert_int_equal(both->default_metric, 0);
	for (char name[] = "A"; sonde_profile_metric(a, name, "") >= 0;)
		name[0]++;
	assert_fails(sonde_profile_copy(a, b, &(struct sonde_selection){ 0 }), "32 metrics");
}

TEST(one_address_keeps_each_profiles_name)
{
	SONDE_AUTO(sonde_profile) a = test_sketch("1 old@jit");
	SONDE_AUTO(sonde_profile) b = test_sketch("1 new@jit");
	a->locations.items[1].address = b->locations.items[1].address = 0x1000;
	b->locations.items[1].generation = 3;
	SONDE_AUTO(sonde_profile) both = merged(a, b);
	SONDE_AUTO_FREE char *rows = test_sketch_of(both);
	assert_string_equal(rows, "1 old\n1 new\n");
	assert_int_equal(both->locations.items[2].address, 0x1000);
	assert_int_equal(both->locations.items[2].generation, 3);
}

TEST(a_merge_claims_only_what_holds_for_both)
{
	SONDE_AUTO(sonde_profile) a = test_sketch("1 at 10 a");
	SONDE_AUTO(sonde_profile) b = test_sketch("1 at 10 b");
	a->unix_offset_ns = SONDE_SECOND;
	b->unix_offset_ns = 3 * SONDE_SECOND;
	b->interval_ns = 5;
	sonde_profile_set_fact(a, SONDE_FACT_OS, "Linux");
	sonde_profile_set_fact(b, SONDE_FACT_OS, "Linux");
	sonde_profile_set_fact(a, SONDE_FACT_COMMAND, "a");
	sonde_profile_set_fact(b, SONDE_FACT_FILTER, "pid 1");
	SONDE_AUTO(sonde_profile) both = merged(a, b);
	assert_int_equal(both->end_ns - both->start_ns, 2 * SONDE_SECOND);
	assert_int_equal(both->interval_ns, 0);
	assert_string_equal(sonde_profile_fact(both, SONDE_FACT_OS), "Linux");
	assert_string_equal(sonde_profile_fact(both, SONDE_FACT_COMMAND), "");
	assert_string_equal(sonde_profile_fact(both, SONDE_FACT_FILTER), "pid 1");
}

static struct sonde_profile *profile_with_context(void)
{
	struct sonde_profile *profile = test_sketch("1 at 0 early\n1 at 1 late");
	uint32_t key = sonde_profile_string(profile, "key");
	uint32_t rest = sonde_profile_label(profile, (struct sonde_label){ 7, .key = key });
	struct sonde_sample sample = { .time_ns = 25, .unwind_error = key, .cpu = 4 };
	sample.labels = sonde_profile_label(profile, (struct sonde_label){ 8, rest, key });
	sonde_profile_add_sample(profile, &sample);
	struct sonde_field field = { key, SONDE_FIELD_INTEGER, .integer = 9 };
	sonde_profile_add_marker(profile, &(struct sonde_marker){ 5, 10 });
	sonde_profile_add_marker(profile, &(struct sonde_marker){ 5, 22, 0, key, 0, 2, &field, 1 });
	sonde_profile_add_counter(profile, 0, "memory", SONDE_UNIT_BYTES);
	for (int64_t ns = 10; ns <= 30; ns += 10)
		sonde_vector_push(&profile->counters.items[0].points,
				  (struct sonde_counter_point){ ns, 1 });
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

TEST(a_window_keeps_labels_markers_and_counters_within_it)
{
	SONDE_AUTO(sonde_profile) whole = profile_with_context();
	SONDE_AUTO(sonde_profile) part = sonde_profile_create();
	struct sonde_selection window = { .has_window = true, .from_ns = 20, .until_ns = 30 };
	assert_ok(sonde_profile_copy(part, whole, &window));
	assert_ok(sonde_profile_finish(part));
	assert_true(part->start_ns == 20 && part->end_ns == 30);

	assert_int_equal(sonde_profile_row_count(part), 1);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(part);
	const struct sonde_sample *sample = sonde_samples_next(&samples);
	assert_int_equal(sample->cpu, 4);
	assert_string_equal(sonde_profile_text(part, sample->unwind_error), "key");
	struct sonde_label label = part->labels.items[sample->labels];
	assert_true(label.number == 8 && part->labels.items[label.next].number == 7);

	assert_int_equal(sonde_profile_marker_count(part), 1);
	SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(part, 0);
	const struct sonde_marker *marker = sonde_markers_next(&markers);
	assert_true(marker->start_ns == 20 && marker->end_ns == 22 && marker->stack == 1);
	assert_string_equal(sonde_profile_text(part, marker->fields[0].key), "key");
	assert_int_equal(part->counters.items[0].points.count, 1);
	assert_int_equal(part->functions.count, 2);
}

TEST_MAIN(cmocka_unit_test(merging_shares_names_and_keeps_threads_apart),
	  cmocka_unit_test(metrics_are_matched_by_name_and_unit),
	  cmocka_unit_test(one_address_keeps_each_profiles_name),
	  cmocka_unit_test(a_merge_claims_only_what_holds_for_both),
	  cmocka_unit_test(a_window_keeps_labels_markers_and_counters_within_it))
