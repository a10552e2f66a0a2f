#include "formats/chrome_trace/chrome_trace.h"
#include "formats/json_format.h"

static bool detect(struct sonde_cursor head)
{
	// Metadata with source maps, or the arguments of the first event, may fill the head.
	static const char *const paths[] = {
		"traceEvents",	   "*/ph",
		"*/args/data",	   "stackFrames",
		"samples/*/sf",	   "displayTimeUnit",
		"metadata/source", "metadata/enhancedTraceVersion",
	};
	for (size_t i = 0; i < SONDE_COUNT(paths); i++)
		if (sonde_json_head_has(head, paths[i]))
			return true;
	return false;
}

const struct sonde_format sonde_chrome_trace_format = {
	.name = "chrome-trace",
	.description = "for DevTools' Performance panel",
	.extensions = { ".trace.json" },
	.detect = detect,
	.read = sonde_chrome_trace_read,
	.write = sonde_chrome_trace_write,
	.holds_markers = true,
};
