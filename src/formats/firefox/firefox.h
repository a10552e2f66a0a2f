// formats/firefox/firefox.h: the Firefox Profiler's processed format, and the Gecko format for
// reading.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_firefox_format;

struct sonde_error *sonde_firefox_read(struct sonde_input *input,
				       const struct sonde_read_options *options,
				       struct sonde_profile *profile);
struct sonde_error *sonde_firefox_write(const struct sonde_profile *profile,
					const struct sonde_write_options *options,
					struct sonde_output *output);
