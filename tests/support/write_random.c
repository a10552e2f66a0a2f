// Writes a random profile to standard output as a capture: write-random SEED SIZE
#include "random_profile.h"
#include "round_trip.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	SONDE_AUTO(sonde_profile)
	profile = test_random_profile(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
	profile->default_metric = 0;
	SONDE_AUTO(sonde_error)
	error = sonde_write_profile(profile, sonde_format_named("sonde"),
				    &(struct sonde_write_options){ 0 }, "-");
	return error != NULL;
}
