#include "formats/pprof/pprof.h"

const struct sonde_format sonde_pprof_format = {
	.name = "pprof",
	.description = "pprof, for go tool pprof and continuous profilers",
	.extensions = { ".pb.gz", ".pprof", ".pb" },
	.write = sonde_pprof_write,
};
