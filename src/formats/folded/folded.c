#include "formats/folded/folded.h"

const struct sonde_format sonde_folded_format = {
	.name = "folded",
	.description = "folded stacks, for flame graph tools",
	.extensions = { ".folded", ".collapsed" },
	.detect = sonde_folded_detect,
	.read = sonde_folded_read,
	.write = sonde_folded_write,
};
