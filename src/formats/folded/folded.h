// formats/folded/folded.h: one line for each distinct stack, as flame graph tools read them.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_folded_format;

struct sonde_error *sonde_folded_write(const struct sonde_profile *profile,
				       const struct sonde_write_options *options,
				       struct sonde_output *output);
bool sonde_folded_detect(struct sonde_cursor head);
struct sonde_error *sonde_folded_read(struct sonde_input *input,
				      const struct sonde_read_options *options,
				      struct sonde_profile *profile);
