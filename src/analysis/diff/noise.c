#include "analysis/diff/noise.h"
#include <math.h>

static double mean_weight(const struct sonde_baseline *baseline, int side)
{
	return (double)baseline->wholes[side].weight / (double)baseline->samples[side];
}

/// How much more the sums vary than if every sample had its profile's mean weight.
static double dispersion(const struct sonde_baseline *baseline,
			 const struct sonde_mass masses[SONDE_SIDES])
{
	double squares = 0, weight = 0;
	for (int side = 0; side < SONDE_SIDES; side++) {
		double mean = mean_weight(baseline, side);
		squares += fmax(masses[side].squares, 0) / (mean * mean);
		weight += (double)masses[side].weight / mean;
	}
	return weight > 0 ? squares / weight : 1;
}

/// A cell's part of the G statistic, with Yates's correction.
static double deviance(double observed, double expected)
{
	observed -= copysign(fmin(0.5, fabs(observed - expected)), observed - expected);
	return observed > 0 && expected > 0 ? 2 * observed * log(observed / expected) : 0;
}

/// For two counts that should be in the ratio of their exposures.
static double deviance_of_split(const double counts[SONDE_SIDES],
				const double exposures[SONDE_SIDES])
{
	double rate = (counts[0] + counts[1]) / (exposures[0] + exposures[1]);
	return deviance(counts[0], rate * exposures[0]) + deviance(counts[1], rate * exposures[1]);
}

static double deviance_of_weights(const struct sonde_baseline *baseline,
				  const struct sonde_mass parts[SONDE_SIDES])
{
	double counts[SONDE_SIDES], exposures[SONDE_SIDES], factor = dispersion(baseline, parts);
	for (int side = 0; side < SONDE_SIDES; side++) {
		exposures[side] = 1 / mean_weight(baseline, side);
		counts[side] = (double)parts[side].weight * exposures[side] / factor;
	}
	return deviance_of_split(counts, exposures);
}

static double deviance_of_shares(const struct sonde_baseline *baseline,
				 const struct sonde_mass parts[SONDE_SIDES])
{
	struct sonde_mass rests[SONDE_SIDES];
	double inside[SONDE_SIDES], outside[SONDE_SIDES], exposures[SONDE_SIDES];
	for (int side = 0; side < SONDE_SIDES; side++) {
		struct sonde_mass whole = baseline->wholes[side];
		rests[side] = (struct sonde_mass){ whole.weight - parts[side].weight,
						   whole.squares - parts[side].squares };
		exposures[side] = (double)baseline->samples[side];
		inside[side] = (double)parts[side].weight / mean_weight(baseline, side);
		outside[side] = (double)rests[side].weight / mean_weight(baseline, side);
	}
	// Rao and Scott's first-order correction: a share also varies with the weight of the rest.
	double share = (inside[0] + inside[1]) / (exposures[0] + exposures[1]);
	double factor =
		(1 - share) * dispersion(baseline, parts) + share * dispersion(baseline, rests);
	for (int side = 0; side < SONDE_SIDES; side++) {
		inside[side] /= factor;
		outside[side] /= factor;
	}
	return deviance_of_split(inside, exposures) + deviance_of_split(outside, exposures);
}

double sonde_p_value(const struct sonde_baseline *baseline,
		     const struct sonde_mass parts[SONDE_SIDES])
{
	double g = baseline->is_absolute ? deviance_of_weights(baseline, parts)
					 : deviance_of_shares(baseline, parts);
	// The tail of the chi-squared distribution with one degree of freedom.
	return g > 0 ? erfc(sqrt(g / 2)) : 1;
}

static int compare_p_values(const void *a, const void *b)
{
	return SONDE_COMPARE(**(double *const *)a, **(double *const *)b);
}

void sonde_correct_p_values(struct sonde_p_values *family)
{
	sonde_vector_sort(family, compare_p_values);
	double floor = 0;
	for (size_t rank = 0; rank < family->count; rank++) {
		double *p = family->items[rank];
		floor = *p = fmax(floor, fmin(1, *p * (double)(family->count - rank)));
	}
}

double sonde_noise_percent(const struct sonde_baseline *baseline, size_t test_count)
{
	double z = 0, relative_variance = 0;
	while (erfc(z / M_SQRT2) * (double)test_count > SONDE_FALSE_ALARM_RATE)
		z += 1.0 / 128;
	for (int side = 0; side < SONDE_SIDES; side++) {
		double whole = (double)baseline->wholes[baseline->is_absolute ? SONDE_BEFORE : side]
				       .weight;
		relative_variance += baseline->wholes[side].squares / (whole * whole);
	}
	double percent = 100 * z * sqrt(relative_variance);
	// A share varies most at one half.
	return baseline->is_absolute ? percent : fmin(percent / 2, 100);
}
