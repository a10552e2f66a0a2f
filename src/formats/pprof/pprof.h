// formats/pprof/pprof.h: pprof's profile.proto.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_pprof_format;

/// Compressed, unless the output's name ends in ".pb".
struct sonde_error *sonde_pprof_write(const struct sonde_profile *profile,
				      const struct sonde_write_options *options,
				      struct sonde_output *output);
