#include "formats/cpuprofile/cpuprofile.h"
#include "formats/json_format.h"

static bool detect(struct sonde_cursor head)
{
	static const char *const paths[] = {
		"nodes/*/callFrame", "timeDeltas",    "head/functionName",    "head/callFrame",
		"head/children",     "profile/nodes", "result/profile/nodes",
	};
	for (size_t i = 0; i < SONDE_COUNT(paths); i++)
		if (sonde_json_head_has(head, paths[i]))
			return true;
	// The samples may come first, and fill the head.
	return sonde_json_head_has(head, "samples/*") &&
	       (sonde_json_head_has(head, "startTime") || sonde_json_head_has(head, "endTime"));
}

const struct sonde_format sonde_cpuprofile_format = {
	.name = "cpuprofile",
	.description = "for DevTools and VS Code, a file per thread",
	.extensions = { ".cpuprofile" },
	.detect = detect,
	.read = sonde_cpuprofile_read,
	.write = sonde_cpuprofile_write,
	.holds_one_thread = true,
};
