#include "formats/folded/folded.h"

const struct sonde_format sonde_folded_format = {
	.name = "folded",
	.description = "folded stacks, for flame graph tools",
	.extensions = { ".folded", ".collapsed" },
	.write = sonde_folded_write,
};
