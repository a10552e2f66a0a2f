#include "formats/firefox/firefox.h"
#include "formats/json_format.h"

static bool detect(struct sonde_cursor head)
{
	// Any of the top-level keys may come first, and be longer than the head.
	static const char *const paths[] = {
		"meta/preprocessedProfileVersion",
		"meta/stackwalk",
		"meta/markerSchema",
		"meta/categories/*/color",
		"libs/*/breakpadId",
		"shared/stringArray",
		"shared/stackTable",
		"shared/frameTable",
		"shared/funcTable",
		"threads/*/frameTable",
		"threads/*/stackTable",
		"threads/*/markers",
		"threads/*/samples/schema",
		"threads/*/samples/stack",
		"counters/*/samples",
		"counters/*/sample_groups",
		"counters/*/sampleGroups",
		"pages/*/innerWindowID",
		"sources/schema/filename",
		"processes/*/libs",
		"profile/libs",
		"profile/meta",
		"allocations/sites",
	};
	for (size_t i = 0; i < SONDE_COUNT(paths); i++)
		if (sonde_json_head_has(head, paths[i]))
			return true;
	return false;
}

const struct sonde_format sonde_firefox_format = {
	.name = "firefox",
	.description = "a processed profile, for the Firefox Profiler",
	.extensions = { ".json.gz", ".json" },
	.detect = detect,
	.read = sonde_firefox_read,
	.write = sonde_firefox_write,
	.holds_markers = true,
};
