// formats/cpuprofile/cpuprofile.h: V8's profile of one thread, as node and DevTools save it.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_cpuprofile_format;

struct sonde_error *sonde_cpuprofile_read(struct sonde_input *input,
					  const struct sonde_read_options *options,
					  struct sonde_profile *profile);
struct sonde_error *sonde_cpuprofile_write(const struct sonde_profile *profile,
					   const struct sonde_write_options *options,
					   struct sonde_output *output);
