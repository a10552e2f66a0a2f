// Seeded simulations of whole comparisons, against the rates that docs/diff.md states.
#include "analysis/diff/diff.h"
#include "profile/builder.h"
#include "profile/samples.h"
#include "support/test.h"
#include <math.h>
#include <stdio.h>

enum { FUNCTION_COUNT = 100, CALLER_COUNT = 10, NULL_RUNS = 500, POWER_RUNS = 200 };

struct scenario {
	/// How many samples are expected if nothing changed.
	double samples[SONDE_SIDES];
	bool is_absolute;
	/// Samples weigh from 1 to about 150, and in every fifth function ten times that.
	bool is_weighted;
	/// The share of function 0, and by what factor it grows. The others follow Zipf's law.
	double first_share, first_growth;
	/// By what factor all functions grow.
	double growth;
};

static double uniform(uint64_t *seed)
{
	return ((double)(test_random(seed) >> 11) + 0.5) / 0x1p53;
}

static int64_t poisson(uint64_t *seed, double mean)
{
	enum { STEP = 500 };
	int64_t count = 0;
	for (int done = 0; done < mean; done += STEP) {
		double least = exp(-fmin(mean - done, STEP)), product = uniform(seed);
		for (; product > least; count++)
			product *= uniform(seed);
	}
	return count;
}

static uint32_t add_call(struct sonde_profile *profile, uint32_t parent, char kind, int number)
{
	char name[16];
	snprintf(name, sizeof name, "%c%d", kind, number);
	return sonde_profile_stack(profile, parent,
				   sonde_profile_pseudo_location(profile, name, NULL));
}

static double share_of(const struct scenario *scenario, int function)
{
	const double harmonic_sum = 5.1774;
	return function ? (1 - scenario->first_share) / function / harmonic_sum
			: scenario->first_share;
}

static struct sonde_profile *simulate(const struct scenario *scenario, int side, uint64_t *seed)
{
	struct sonde_profile *profile = sonde_profile_create();
	int counter = sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
	int bytes = sonde_profile_metric(profile, "allocated", SONDE_UNIT_BYTES);
	profile->default_metric = (uint32_t)(scenario->is_weighted ? bytes : counter);
	profile->interval_ns = (int64_t)(1e12 / scenario->samples[side]);
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	for (int function = 0; function < FUNCTION_COUNT; function++) {
		double mean = scenario->samples[side] * share_of(scenario, function);
		if (side == SONDE_AFTER)
			mean *= (scenario->growth ?: 1) * (function ? 1 : scenario->first_growth ?: 1);
		sample.stack = add_call(profile, add_call(profile, 0, 'c', function % CALLER_COUNT),
					'f', function);
		for (int64_t left = poisson(seed, mean); left > 0;) {
			int64_t count = scenario->is_weighted ? 1 : left;
			double size = exp(5 * pow(uniform(seed), 3)) * (function % 5 == 4 ? 10 : 1);
			sonde_sample_set(&sample, counter, count);
			sonde_sample_set(&sample, bytes, (int64_t)size);
			sonde_profile_add_sample(profile, &sample);
			left -= count;
		}
	}
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

/// The shares of runs with any alarm, with one for function 0, and with one for the whole.
struct rates {
	double any, first, whole;
};

static struct rates alarm_rates(struct scenario scenario, int runs)
{
	uint64_t seed = 1;
	struct rates rates = { 0 };
	for (int run = 0; run < runs; run++) {
		SONDE_AUTO(sonde_profile) before = simulate(&scenario, SONDE_BEFORE, &seed);
		SONDE_AUTO(sonde_profile) after = simulate(&scenario, SONDE_AFTER, &seed);
		SONDE_SCOPED(sonde_diff) diff = { 0 };
		assert_ok(sonde_diff_init((const struct sonde_profile *[]){ before, after },
					  (const char *[]){ "a", "b" }, scenario.is_absolute,
					  &diff));
		assert_true(diff.is_tested);
		bool has_alarm = sonde_change_is_real(&diff.whole);
		rates.whole += has_alarm;
		sonde_vector_each(row, &diff.functions) {
			has_alarm |= sonde_change_is_real(&row->self) ||
				     sonde_change_is_real(&row->total);
			rates.first += strcmp(row->function->name, "f0") == 0 &&
				       sonde_change_is_real(&row->self);
		}
		rates.any += has_alarm;
	}
	rates = (struct rates){ rates.any / runs, rates.first / runs, rates.whole / runs };
	print_message("any %.4f, first %.3f, whole %.3f\n", rates.any, rates.first, rates.whole);
	return rates;
}

TEST(false_alarms_stay_below_the_stated_rate)
{
	static const struct scenario scenarios[] = {
		{ { 10000, 10000 }, .first_share = 0.1 },
		{ { 200, 10000 }, .first_share = 0.5 },
		{ { 10000, 10000 }, .is_absolute = true, .first_share = 0.1 },
		{ { 5000, 500 }, .is_absolute = true, .first_share = 0.1 },
		{ { 1000, 3000 }, .is_weighted = true, .first_share = 0.1 },
		{ { 1500, 1500 }, .is_absolute = true, .is_weighted = true, .first_share = 0.1 },
		// Shares do not see that everything got slower.
		{ { 5000, 5000 }, .first_share = 0.1, .growth = 1.5 },
	};
	for (size_t i = 0; i < SONDE_COUNT(scenarios); i++)
		assert_true(alarm_rates(scenarios[i], NULL_RUNS).any <= SONDE_FALSE_ALARM_RATE);
}

TEST(changes_of_the_stated_sizes_are_found_nine_times_in_ten)
{
	static const struct scenario scenarios[] = {
		{ { 1000, 1000 }, .first_share = 0.1, .first_growth = 2.3 },
		{ { 10000, 10000 }, .first_share = 0.1, .first_growth = 1.33 },
		{ { 10000, 10000 }, .first_share = 0.01, .first_growth = 2.1 },
		{ { 10000, 10000 }, .is_absolute = true, .first_share = 0.1, .first_growth = 1.33 },
	};
	for (size_t i = 0; i < SONDE_COUNT(scenarios); i++)
		assert_true(alarm_rates(scenarios[i], POWER_RUNS).first >= 0.9);
	struct scenario slower = { { 10000, 10000 }, true, .first_share = 0.1, .growth = 1.09 };
	assert_true(alarm_rates(slower, POWER_RUNS).whole >= 0.9);
	struct scenario weighted = {
		{ 3000, 3000 }, .is_weighted = true, .first_share = 0.2, .first_growth = 3
	};
	assert_true(alarm_rates(weighted, POWER_RUNS).first >= 0.9);
}

/// A test that is far too cautious would pass the first of these too.
TEST(one_test_alone_errs_as_often_as_its_p_value_says)
{
	enum { RUNS = 2000 };
	uint64_t seed = 2;
	for (int is_absolute = 0; is_absolute < 2; is_absolute++) {
		int alarms = 0;
		for (int run = 0; run < RUNS; run++) {
			struct sonde_baseline baseline = { is_absolute };
			struct sonde_mass parts[SONDE_SIDES];
			for (int side = 0; side < SONDE_SIDES; side++) {
				int64_t part = poisson(&seed, 500),
					whole = part + poisson(&seed, 500);
				parts[side] = (struct sonde_mass){ part, (double)part };
				baseline.wholes[side] = (struct sonde_mass){ whole, (double)whole };
				baseline.samples[side] = whole;
			}
			alarms += sonde_p_value(&baseline, parts) < 0.1;
		}
		assert_in_range(alarms, RUNS * 8 / 100, RUNS * 12 / 100);
	}
}

TEST(holms_correction_steps_down)
{
	double p[] = { 0.04, 0.01, 0.5, 0.011 };
	struct sonde_p_values family = { (double *[]){ &p[0], &p[1], &p[2], &p[3] }, 4 };
	sonde_correct_p_values(&family);
	const double expected[] = { 0.08, 0.04, 0.5, 0.04 };
	for (size_t i = 0; i < SONDE_COUNT(p); i++)
		assert_true(fabs(p[i] - expected[i]) < 1e-12);
}

TEST_MAIN(cmocka_unit_test(false_alarms_stay_below_the_stated_rate),
	  cmocka_unit_test(changes_of_the_stated_sizes_are_found_nine_times_in_ten),
	  cmocka_unit_test(one_test_alone_errs_as_often_as_its_p_value_says),
	  cmocka_unit_test(holms_correction_steps_down))
