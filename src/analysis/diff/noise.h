// analysis/diff/noise.h: whether a difference between two sums of samples could be chance.
// docs/diff.md states the test.
#pragma once
#include "analysis/diff/match.h"

/// The chance, if nothing changed, that anything in one comparison is called a change.
#define SONDE_FALSE_ALARM_RATE 0.01

/// Of some of a profile's samples.
struct sonde_mass {
	int64_t weight;
	/// The sum of each sample's weight squared, which is the variance of `weight`.
	double squares;
};

static inline void sonde_mass_add(struct sonde_mass *sum, struct sonde_mass more)
{
	sum->weight = sonde_saturating_add(sum->weight, more.weight);
	sum->squares += more.squares;
}

/// What a part is compared with. Weights and counts are above 0.
struct sonde_baseline {
	bool is_absolute;
	struct sonde_mass wholes[SONDE_SIDES];
	int64_t samples[SONDE_SIDES];
};

/// The two-sided p-value for the part's share, or its weight if absolute, being the same on both
/// sides.
double sonde_p_value(const struct sonde_baseline *baseline,
		     const struct sonde_mass parts[SONDE_SIDES]);

struct sonde_p_values {
	double **items;
	size_t count, capacity;
};

/// Holm's correction, in place, for having made all these tests. It reorders the list.
void sonde_correct_p_values(struct sonde_p_values *family);
/// About the greatest change, as a percentage of the earlier whole, that chance can explain among
/// this many tests.
double sonde_noise_percent(const struct sonde_baseline *baseline, size_t test_count);
