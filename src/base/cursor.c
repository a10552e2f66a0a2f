#include "base/cursor.h"
#include "base/buffer.h"
#include <inttypes.h>

int64_t sonde_cursor_sleb(struct sonde_cursor *in)
{
	const uint8_t *start = in->at;
	uint64_t value = sonde_cursor_varint(in);
	size_t bits = 7 * (size_t)(in->at - start);
	if (!in->failed && bits < 64 && (in->at[-1] & 0x40))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

const char *sonde_cursor_cstr(struct sonde_cursor *in)
{
	const uint8_t *nul = in->at < in->end ? memchr(in->at, 0, sonde_cursor_left(in)) : NULL;
	if (!nul) {
		sonde_cursor_fail(in);
		return "";
	}
	return (const char *)sonde_cursor_bytes(in, (size_t)(nul - in->at) + 1);
}

bool sonde_cursor_accept(struct sonde_cursor *in, const char *text)
{
	size_t size = strlen(text);
	if (size > sonde_cursor_left(in) || memcmp(in->at, text, size) != 0)
		return false;
	in->at += size;
	return true;
}

struct sonde_error *sonde_error_at(const struct sonde_cursor *in, const char *format, ...)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return sonde_error_new("byte %" PRIu64 ": %s", sonde_cursor_offset(in),
			       sonde_buffer_text(&text));
}
