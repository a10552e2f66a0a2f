#include "formats/v8_log/fields.h"
#include "base/number.h"
#include "base/text.h"

static void end_field(struct sonde_cursor *in)
{
	if (in->at < in->end && *in->at++ != ',')
		sonde_cursor_fail(in);
}

struct sonde_string sonde_v8_field(struct sonde_cursor *in)
{
	const uint8_t *start = in->at, *end = memchr(start, ',', sonde_cursor_left(in)) ?: in->end;
	in->at = end;
	end_field(in);
	return (struct sonde_string){ (const char *)start, (size_t)(end - start) };
}

uint64_t sonde_v8_hex(struct sonde_cursor *in)
{
	uint64_t value = 0;
	if (!sonde_hex_read(in, &value))
		sonde_cursor_fail(in);
	end_field(in);
	return value;
}

uint64_t sonde_v8_address(struct sonde_cursor *in)
{
	if (!sonde_v8_is_at_address(in))
		sonde_cursor_fail(in);
	sonde_cursor_skip(in, 2);
	return sonde_v8_hex(in);
}

int64_t sonde_v8_number(struct sonde_cursor *in, int decimals)
{
	struct sonde_decimal number = { 0 };
	if (!sonde_decimal_read(in, &number))
		sonde_cursor_fail(in);
	end_field(in);
	return sonde_decimal_scale(number, decimals);
}

/// Consumes `prefix` and exactly `digits` hexadecimal digits, or nothing.
static bool take_escape(struct sonde_cursor *in, const char *prefix, size_t digits, uint64_t *ret)
{
	struct sonde_cursor after = *in;
	if (!sonde_cursor_accept(&after, prefix))
		return false;
	struct sonde_cursor number = sonde_cursor_take(&after, digits);
	if (!sonde_hex_read(&number, ret) || sonde_cursor_left(&number) > 0)
		return false;
	*in = after;
	return true;
}

/// V8 escapes the bytes of UTF-8 in some fields, and Latin-1 characters in others.
static void add_byte_escape(struct sonde_cursor *in, uint64_t first, struct sonde_buffer *out)
{
	char bytes[4] = { (char)first };
	struct sonde_cursor after = *in;
	uint32_t character = (uint32_t)first, decoded;
	uint64_t next;
	for (size_t size = 1;
	     first >= 0x80 && size < sizeof bytes && take_escape(&after, "\\x", 2, &next);) {
		bytes[size++] = (char)next;
		if (sonde_utf8_decode(bytes, size, &decoded) == size) {
			character = decoded;
			*in = after;
			break;
		}
	}
	sonde_utf8_encode(out, character ?: SONDE_REPLACEMENT_CHARACTER);
}

static void add_escape(struct sonde_cursor *in, struct sonde_buffer *out)
{
	uint64_t unit, low;
	if (take_escape(in, "\\x", 2, &unit)) {
		add_byte_escape(in, unit, out);
	} else if (take_escape(in, "\\u", 4, &unit)) {
		struct sonde_cursor after = *in;
		if (unit >> 10 == 0xd800 >> 10 && take_escape(&after, "\\u", 4, &low) &&
		    low >> 10 == 0xdc00 >> 10) {
			unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
			*in = after;
		}
		sonde_utf8_encode(out, (uint32_t)unit ?: SONDE_REPLACEMENT_CHARACTER);
	} else if (sonde_cursor_accept(in, "\\\\") || sonde_cursor_accept(in, "\\,")) {
		sonde_buffer_add_byte(out, in->at[-1]);
	} else {
		sonde_buffer_add_byte(out, *in->at++);
	}
}

char *sonde_v8_text(struct sonde_cursor *in, bool may_be_quoted, struct sonde_buffer *out)
{
	out->size = 0;
	bool is_quoted = may_be_quoted && sonde_cursor_accept(in, "\"");
	while (in->at < in->end && (is_quoted || *in->at != ',')) {
		if (*in->at == '\\') {
			add_escape(in, out);
			continue;
		}
		uint8_t byte = *in->at++;
		if (is_quoted && byte == '"' && (in->at == in->end || *in->at == ','))
			break;
		if (is_quoted && byte == '"' && *in->at == '"')
			in->at++;
		sonde_buffer_add_byte(out, byte);
	}
	end_field(in);
	return sonde_buffer_text(out);
}
