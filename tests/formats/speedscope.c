#include "profile/samples.h"
#include "support/random_profile.h"
#include "support/round_trip.h"
#include "support/test.h"

/// Single quotes stand for double ones.
static struct sonde_error *read_text(const char *text, size_t size, struct sonde_buffer *notices,
				     struct sonde_profile **ret)
{
	SONDE_AUTO_FREE char *json = sonde_strdup(text);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	return test_read_profile(json, size, notices, ret);
}

static void assert_samples(const char *text, const int64_t (*expected)[2], size_t count)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_ok(read_text(text, strlen(text), NULL, &profile));
	assert_int_equal(sonde_profile_row_count(profile), count);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (size_t i = 0; i < count; i++) {
		const struct sonde_sample *sample = sonde_samples_next(&samples);
		assert_int_equal(sample->time_ns, expected[i][0]);
		assert_int_equal(sample->values[0], expected[i][1]);
	}
}

#define FRAMES "'shared':{'frames':[{'name':'a','file':null},{'name':'b','line':3}]}"
#define EVENTS(events) "{" FRAMES ",'profiles':[{'events':[" events "],'unit':'microseconds'}]}"
#define EVENT(type, frame, at) "{'at':" #at ",'frame':" #frame ",'type':'" #type "'}"

static const char sampled[] = "{'profiles':[{'samples':[[0,1],[],[0]],'weights':[0.5,1,2e-3],"
			      "'startValue':1,'unit':'seconds','name':'t'}]," FRAMES "}";

TEST(keys_come_in_any_order)
{
	static const int64_t expected[][2] = { { 1000000000, 500000000 },
					       { 1500000000, 1000000000 },
					       { 2500000000, 2000000 } };
	assert_samples(sampled, expected, 3);
}

TEST(time_between_events_goes_to_the_open_frame)
{
	static const int64_t expected[][2] = {
		{ 0, 1000 }, { 1000, 2500 }, { 3500, 500 }, { 9000, 1000 }
	};
	assert_samples(EVENTS(EVENT(O, 0, 0) "," EVENT(O, 1, 1) "," EVENT(C, 1, 3.5) "," EVENT(
			       C, 0, 4) "," EVENT(O, 1, 9) "," EVENT(C, 1, 10)),
		       expected, 4);
}

TEST(contradictions_are_refused)
{
	static const char *const cases[][2] = {
		{ EVENTS(EVENT(O, 0, 0) "," EVENT(C, 1, 1)), "closes frame 1" },
		{ EVENTS(EVENT(O, 0, 5) "," EVENT(C, 0, 1)), "goes back" },
		{ EVENTS(EVENT(O, 99999999999, 0) "," EVENT(C, 99999999999, 1)),
		  "there are 2 frames" },
		{ "{" FRAMES ",'profiles':[{'samples':[[0]],'weights':[]}]}",
		  "1 samples but 0 weights" },
		{ "{" FRAMES ",'profiles':[{'unit':'ells'}]}", "'ells' is unknown" },
	};
	for (size_t i = 0; i < SONDE_COUNT(cases); i++) {
		SONDE_AUTO(sonde_profile) profile = NULL;
		assert_fails(read_text(cases[i][0], strlen(cases[i][0]), NULL, &profile),
			     cases[i][1]);
	}
}

TEST(a_cut_file_is_refused_or_read_with_a_notice)
{
	size_t read_count = 0;
	for (size_t size = 1; size < strlen(sampled); size++) {
		SONDE_AUTO(sonde_profile) profile = NULL;
		SONDE_SCOPED(sonde_buffer) notices = { 0 };
		SONDE_AUTO(sonde_error) error = read_text(sampled, size, &notices, &profile);
		if (!error)
			assert_contains(sonde_buffer_text(&notices), "cut off");
		read_count += !error;
	}
	assert_true(read_count > strlen(sampled) / 2);
}

TEST(what_is_written_reads_back_the_same)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		SONDE_AUTO(sonde_profile) original = test_random_profile(seed, 200);
		struct sonde_write_options options = { .metric = original->default_metric };
		SONDE_SCOPED(sonde_buffer)
		bytes = test_write_profile(original, "speedscope", options);
		SONDE_AUTO(sonde_profile) copy = NULL;
		assert_ok(test_read_profile(bytes.data, bytes.size, NULL, &copy));
		// Folded stacks hold the same parts, and make names valid UTF-8 in the same way.
		SONDE_SCOPED(sonde_buffer)
		expected = test_write_profile(original, "folded", options);
		options.metric = copy->default_metric;
		SONDE_SCOPED(sonde_buffer) actual = test_write_profile(copy, "folded", options);
		assert_string_equal(sonde_buffer_text(&actual), sonde_buffer_text(&expected));
	}
}

TEST_MAIN(cmocka_unit_test(keys_come_in_any_order),
	  cmocka_unit_test(time_between_events_goes_to_the_open_frame),
	  cmocka_unit_test(contradictions_are_refused),
	  cmocka_unit_test(a_cut_file_is_refused_or_read_with_a_notice),
	  cmocka_unit_test(what_is_written_reads_back_the_same))
