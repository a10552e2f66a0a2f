#include "profile/builder.h"
#include "profile/markers.h"
#include "profile/samples.h"
#include "support/test.h"

enum { SAMPLE_COUNT = 30000, THREAD_COUNT = 5 };

/// Changes a few fields, as from one real sample to the next, at times to extreme values.
static void vary(struct sonde_sample *sample, uint64_t *seed)
{
	uint64_t dice = test_random(seed), value = test_random(seed) >> (dice >> 58);
	sample->time_ns = dice % 16 == 0 ? SONDE_NO_TIME : sonde_unzigzag(value >> 1);
	sample->stack = (uint32_t)value;
	if (dice & 16)
		sample->cpu = (int32_t)value;
	if (dice & 32)
		sample->cpu_mode = value % SONDE_CPU_MODE_COUNT;
	if (dice & 64)
		*(dice & 128 ? &sample->labels : &sample->unwind_error) = (uint32_t)value;
	if (dice & 256)
		sample->metrics = dice & 512 ? (uint32_t)test_random(seed) : value % 32;
	if (dice & 1024)
		sample->values[(dice >> 16) % (dice & 2048 ? 5 : SONDE_MAX_METRICS)] =
			(int64_t)value;
}

static void assert_same_sample(const struct sonde_sample *found, const struct sonde_sample *wanted)
{
	assert_non_null(found);
	assert_memory_equal(found, wanted, offsetof(struct sonde_sample, metrics));
	assert_int_equal(found->metrics, wanted->metrics);
	for (int metric = 0; metric < SONDE_MAX_METRICS; metric++)
		assert_int_equal(sonde_sample_value(found, metric),
				 sonde_sample_value(wanted, metric));
}

/// Adds random samples, and returns them in that order.
static struct sonde_sample *fill(struct sonde_profile *profile)
{
	profile->store.budget = 2 * SONDE_SPOOL_BLOCK_SIZE;
	for (int64_t tid = 1; tid < THREAD_COUNT; tid++)
		sonde_profile_add_thread(profile, 0, tid);
	struct sonde_sample *added = sonde_alloc(SAMPLE_COUNT, sizeof *added), sample = { 0 };
	for (uint64_t i = 0, seed = 1; i < SAMPLE_COUNT; i++) {
		vary(&sample, &seed);
		// Thread 2 stays empty.
		if (i % 7 == 0)
			sample.thread = (uint32_t[]){ 0, 1, 3, 4 }[test_random(&seed) % 4];
		sonde_profile_add_sample(profile, &sample);
		added[i] = sample;
	}
	assert_true(profile->store.has_file);
	return added;
}

TEST(samples_come_back_as_they_were_added)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	SONDE_AUTO_FREE struct sonde_sample *added = fill(profile);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (uint32_t thread = 0; thread < THREAD_COUNT; thread++)
		for (size_t i = 0; i < SAMPLE_COUNT; i++)
			if (added[i].thread == thread)
				assert_same_sample(sonde_samples_next(&samples), &added[i]);
	assert_null(sonde_samples_next(&samples));
	assert_int_equal(sonde_profile_row_count(profile), SAMPLE_COUNT);
}

/// Steps and values of any width. In some runs each sample lasts until the next.
static void fill_run(struct sonde_sample_run *run, int64_t time_ns, uint64_t *seed)
{
	uint64_t dice = test_random(seed);
	for (size_t i = 0; i < SONDE_RUN_SIZE; i++) {
		int64_t step = (int64_t)(test_random(seed) >> 11 >> dice % 64);
		run->stacks[i] = (uint32_t)(test_random(seed) >> (dice >> 8) % 64);
		run->times_ns[i] = time_ns;
		run->values[i] =
			dice & 64 ? step : sonde_unzigzag(test_random(seed) >> (dice >> 16) % 64);
		time_ns += time_ns == SONDE_NO_TIME ? 0 : step;
	}
	if ((dice >> 24) % 8 == 0)
		run->times_ns[dice >> 56] = dice & 128 ? SONDE_NO_TIME : 0;
}

TEST(a_run_adds_what_its_samples_would)
{
	SONDE_AUTO(sonde_profile) by_run = sonde_profile_create();
	SONDE_AUTO(sonde_profile) singly = sonde_profile_create();
	by_run->store.budget = 2 * SONDE_SPOOL_BLOCK_SIZE;
	struct sonde_sample sample = { 0 };
	for (uint64_t round = 0, seed = 1; round < 1000; round++) {
		vary(&sample, &seed);
		struct sonde_sample_run run;
		fill_run(&run, sample.time_ns, &seed);
		size_t count = test_random(&seed) % (SONDE_RUN_SIZE + 1);
		int metric = round % 8 ? 31 - __builtin_clz(sample.metrics | 1) : 1;
		struct sonde_sample each = sample;
		for (size_t i = 0; i < count; i++) {
			each.stack = (uint32_t)run.stacks[i];
			each.time_ns = run.times_ns[i];
			sonde_sample_set(&each, metric, run.values[i]);
			sonde_profile_add_sample(singly, &each);
		}
		sonde_profile_add_run(by_run, &sample, metric, &run, count);
		assert_same_sample(&sample, &each);
		// One that follows relies on what the run left behind.
		sonde_profile_add_sample(by_run, &sample);
		sonde_profile_add_sample(singly, &sample);
		assert_true(by_run->start_ns == singly->start_ns &&
			    by_run->end_ns == singly->end_ns);
	}
	assert_true(by_run->store.has_file);
	assert_int_equal(sonde_profile_row_count(by_run), sonde_profile_row_count(singly));
	SONDE_SCOPED(sonde_samples) found = sonde_samples_of_all(by_run);
	SONDE_SCOPED(sonde_samples) wanted = sonde_samples_of_all(singly);
	for (const struct sonde_sample *next; (next = sonde_samples_next(&wanted));)
		assert_same_sample(sonde_samples_next(&found), next);
	assert_null(sonde_samples_next(&found));
}

static int compare_by_time(const void *a, const void *b)
{
	const struct sonde_sample *left = *(void *const *)a, *right = *(void *const *)b;
	int order = SONDE_COMPARE(left->time_ns, right->time_ns)
			    ?: SONDE_COMPARE(left->thread, right->thread);
	return order ?: SONDE_COMPARE(left, right);
}

TEST(the_timeline_of_a_finished_profile_is_sorted_stably)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	SONDE_AUTO_FREE struct sonde_sample *added = fill(profile);
	assert_ok(sonde_profile_finish(profile));
	SONDE_AUTO_VECTOR(const struct sonde_sample *) sorted = { 0 };
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		sonde_vector_push(&sorted, &added[i]);
	sonde_vector_sort(&sorted, compare_by_time);
	SONDE_SCOPED(sonde_timeline) timeline = sonde_timeline_of(profile);
	sonde_vector_each(wanted, &sorted)
		assert_same_sample(sonde_timeline_next(&timeline), *wanted);
	assert_null(sonde_timeline_next(&timeline));
	assert_int_equal(profile->end_ns, sonde_vector_last(&sorted)->time_ns);
}

TEST(samples_added_after_forgetting_stand_alone)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	struct sonde_sample sample = { .time_ns = 5, .cpu = 3, .metrics = 1, .values = { 9 } };
	sonde_profile_add_sample(profile, &sample);
	sonde_profile_forget_events(profile);
	sample.time_ns = 8;
	sonde_profile_add_sample(profile, &sample);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	assert_same_sample(sonde_samples_next(&samples), &sample);
	assert_null(sonde_samples_next(&samples));
	assert_int_equal(profile->start_ns, 5);
}

TEST(markers_keep_their_times_and_fields_when_samples_are_sorted)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	const struct sonde_field fields[] = {
		{ 1, SONDE_FIELD_TEXT, .text = { "a\0b", 3 } },
		{ 2, SONDE_FIELD_INTEGER, .integer = INT64_MIN },
		{ 3, SONDE_FIELD_REAL, .real = -0.25 },
	};
	sonde_profile_add_marker(profile, &(struct sonde_marker){ -4, 9, 0, 5, 6, 0, fields, 3 });
	sonde_profile_add_marker(profile, &(struct sonde_marker){ 2, SONDE_NO_TIME });
	sonde_profile_add_sample(profile, &(struct sonde_sample){ .time_ns = 2 });
	sonde_profile_add_sample(profile, &(struct sonde_sample){ .time_ns = 1 });
	assert_ok(sonde_profile_finish(profile));

	SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(profile, 0);
	const struct sonde_marker *span = sonde_markers_next(&markers);
	assert_true(span->start_ns == -4 && span->end_ns == 9);
	assert_true(span->name == 5 && span->category == 6 && span->field_count == 3);
	assert_int_equal(span->fields[0].text.size, 3);
	assert_memory_equal(span->fields[0].text.text, "a\0b", 3);
	assert_true(span->fields[1].integer == INT64_MIN && span->fields[2].real == -0.25);
	const struct sonde_marker *instant = sonde_markers_next(&markers);
	assert_true(instant->end_ns == SONDE_NO_TIME && instant->field_count == 0);
	assert_null(sonde_markers_next(&markers));
	assert_true(profile->start_ns == -4 && profile->end_ns == 9);
}

TEST_MAIN(cmocka_unit_test(samples_come_back_as_they_were_added),
	  cmocka_unit_test(a_run_adds_what_its_samples_would),
	  cmocka_unit_test(the_timeline_of_a_finished_profile_is_sorted_stably),
	  cmocka_unit_test(samples_added_after_forgetting_stand_alone),
	  cmocka_unit_test(markers_keep_their_times_and_fields_when_samples_are_sorted))
