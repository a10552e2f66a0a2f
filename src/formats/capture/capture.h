// formats/capture/capture.h: sonde's own format. docs/capture-format.md specifies it.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_capture_format;

/// Damage is no error: it gives all that precedes it, and a notice.
struct sonde_error *sonde_capture_read(struct sonde_input *input,
				       const struct sonde_read_options *options,
				       struct sonde_profile *profile);
struct sonde_error *sonde_capture_write(const struct sonde_profile *profile,
					const struct sonde_write_options *options,
					struct sonde_output *output);
