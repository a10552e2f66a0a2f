#include "record/perf/accounts.h"
#include "record/stats.h"
#include "support/test.h"

TEST(the_median_is_within_two_percent_at_any_scale)
{
	for (int64_t middle = 1; middle < INT64_MAX / 16; middle = middle * 7 + 1) {
		SONDE_AUTO_FREE struct sonde_timings *timings = SONDE_NEW(struct sonde_timings);
		int64_t values[] = { middle * 5, 0, middle, middle / 2, middle * 9 };
		for (size_t i = 0; i < SONDE_COUNT(values); i++)
			sonde_timings_add(timings, values[i]);
		assert_true(llabs(sonde_timings_median(timings) - middle) <= middle / 50);
		assert_int_equal(timings->least_ns, 0);
		assert_int_equal(timings->greatest_ns, middle * 9);
	}
}

TEST(a_counter_that_took_turns_is_scaled)
{
	struct sonde_total total = sonde_perf_scale((struct sonde_perf_reading){ 1000, 400, 100 });
	assert_int_equal(total.count, 4000);
	assert_int_equal(total.coverage, SONDE_WHOLE_COVERAGE / 4);
	total = sonde_perf_scale((struct sonde_perf_reading){ 1000, 400000, 399999 });
	assert_int_equal(total.count, 1000);
	assert_int_equal(total.coverage, SONDE_WHOLE_COVERAGE);
	// One that never had a turn has no total, which is not a total of 0.
	assert_int_equal(sonde_perf_scale((struct sonde_perf_reading){ 0, 400, 0 }).coverage, 0);
}

TEST_MAIN(cmocka_unit_test(the_median_is_within_two_percent_at_any_scale),
	  cmocka_unit_test(a_counter_that_took_turns_is_scaled))
