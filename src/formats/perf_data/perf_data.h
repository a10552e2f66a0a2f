// formats/perf_data/perf_data.h: what `perf record` writes to a file or a pipe.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_perf_data_format;
