// formats/speedscope/speedscope.h: the JSON file of the speedscope viewer.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_speedscope_format;

struct sonde_error *sonde_speedscope_read(struct sonde_input *input,
					  const struct sonde_read_options *options,
					  struct sonde_profile *profile);
struct sonde_error *sonde_speedscope_write(const struct sonde_profile *profile,
					   const struct sonde_write_options *options,
					   struct sonde_output *output);
