// formats/chrome_trace/chrome_trace.h: the JSON trace events of Chrome, node and Hermes.
#pragma once
#include "formats/format.h"

/// The category of the span that sonde writes around a thread's samples. It is no marker.
#define SONDE_TRACE_SAMPLES_CATEGORY "sonde.samples"

extern const struct sonde_format sonde_chrome_trace_format;

struct sonde_error *sonde_chrome_trace_read(struct sonde_input *input,
					    const struct sonde_read_options *options,
					    struct sonde_profile *profile);
struct sonde_error *sonde_chrome_trace_write(const struct sonde_profile *profile,
					     const struct sonde_write_options *options,
					     struct sonde_output *output);
