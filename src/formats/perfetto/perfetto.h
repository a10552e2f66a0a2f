// formats/perfetto/perfetto.h: Perfetto's protobuf traces.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_perfetto_format;

struct sonde_error *sonde_perfetto_read(struct sonde_input *input,
					const struct sonde_read_options *options,
					struct sonde_profile *profile);
struct sonde_error *sonde_perfetto_write(const struct sonde_profile *profile,
					 const struct sonde_write_options *options,
					 struct sonde_output *output);
