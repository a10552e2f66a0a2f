#include "formats/speedscope/speedscope.h"
#include "formats/json_format.h"

static bool detect(struct sonde_cursor head)
{
	static const char *const paths[] = { "shared/frames", "profiles/*/unit",
					     "profiles/*/events", "profiles/*/samples",
					     "activeProfileIndex" };
	for (size_t i = 0; i < SONDE_COUNT(paths); i++)
		if (sonde_json_head_has(head, paths[i]))
			return true;
	return false;
}

const struct sonde_format sonde_speedscope_format = {
	.name = "speedscope",
	.description = "speedscope's JSON",
	.extensions = { ".speedscope.json", ".speedscope" },
	.detect = detect,
	.read = sonde_speedscope_read,
	.write = sonde_speedscope_write,
};
