#include "formats/firefox/firefox.h"

const struct sonde_format sonde_firefox_format = {
	.name = "firefox",
	.description = "a processed profile, for the Firefox Profiler",
	.extensions = { ".json.gz", ".json" },
	.write = sonde_firefox_write,
};
