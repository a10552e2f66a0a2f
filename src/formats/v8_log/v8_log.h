// formats/v8_log/v8_log.h: the tick logs that `node --prof` and other hosts of V8 write.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_v8_log_format;
