// formats/perf_script/perf_script.h: the text that `perf script` and simpleperf print.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_perf_script_format;
