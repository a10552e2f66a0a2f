#include "formats/capture/capture.h"
#include "formats/capture/layout.h"

static bool detect(struct sonde_cursor head)
{
	size_t size = SONDE_MIN(sonde_cursor_left(&head), CAPTURE_MAGIC_SIZE);
	return size > 0 && memcmp(head.at, CAPTURE_MAGIC, size) == 0;
}

const struct sonde_format sonde_capture_format = {
	.name = "sonde",
	.description = "sonde's own capture, which keeps everything",
	.extensions = { ".sonde" },
	.detect = detect,
	.read = sonde_capture_read,
	.write = sonde_capture_write,
	.holds_markers = true,
};
