#include "io/json_writer.h"
#include "base/text.h"
#include <math.h>
#include <stdio.h>

static void begin(struct sonde_json *json, char bracket)
{
	sonde_output_byte(sonde_json_value(json), bracket);
	json->needs_comma = false;
}

static void end(struct sonde_json *json, char bracket)
{
	sonde_output_byte(json->output, bracket);
	json->needs_comma = true;
}

void sonde_json_begin_object(struct sonde_json *json)
{
	begin(json, '{');
}

void sonde_json_end_object(struct sonde_json *json)
{
	end(json, '}');
}

void sonde_json_begin_array(struct sonde_json *json)
{
	begin(json, '[');
}

void sonde_json_end_array(struct sonde_json *json)
{
	end(json, ']');
}

struct sonde_json *sonde_json_key(struct sonde_json *json, const char *key)
{
	sonde_json_string(json, key);
	sonde_output_byte(json->output, ':');
	json->needs_comma = false;
	return json;
}

static bool is_plain(uint8_t byte)
{
	return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<';
}

/// Adds the first character, which is not plain, and returns its size.
static size_t add_special(struct sonde_buffer *out, const char *text, size_t size)
{
	uint32_t character;
	size_t length = sonde_utf8_decode(text, size, &character);
	if (length == 0) {
		sonde_utf8_encode(out, SONDE_REPLACEMENT_CHARACTER);
		return 1;
	}
	if (character == '"' || character == '\\' || character == '\n') {
		sonde_buffer_add_byte(out, '\\');
		sonde_buffer_add_byte(out, character == '\n' ? 'n' : (uint8_t)character);
	} else if (character < 0xa0 || character == 0x2028 || character == 0x2029) {
		sonde_buffer_add_text(out, "\\u");
		sonde_buffer_add_hex(
			out, (uint8_t[]){ (uint8_t)(character >> 8), (uint8_t)character }, 2);
	} else {
		sonde_buffer_add(out, text, length);
	}
	return length;
}

void sonde_json_bytes(struct sonde_json *json, const char *text, size_t size)
{
	struct sonde_buffer *out = &sonde_json_value(json)->buffer;
	sonde_buffer_add_byte(out, '"');
	for (size_t at = 0; at < size;) {
		size_t start = at;
		while (at < size && is_plain((uint8_t)text[at]))
			at++;
		sonde_buffer_add(out, text + start, at - start);
		if (at < size)
			at += add_special(out, text + at, size - at);
	}
	sonde_output_byte(json->output, '"');
}

void sonde_json_string(struct sonde_json *json, const char *text)
{
	if (text)
		sonde_json_bytes(json, text, strlen(text));
	else
		sonde_json_null(json);
}

void sonde_json_real(struct sonde_json *json, double value)
{
	if (!isfinite(value)) {
		sonde_json_null(json);
		return;
	}
	if (fabs(value) < 0x1p53 && value == trunc(value)) {
		sonde_json_int(json, (int64_t)value);
		return;
	}
	char text[48];
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	// Whatever else printf wrote is the locale's decimal point.
	static const char portable[] = "0123456789+-e";
	size_t whole_size = strspn(text, portable);
	const char *rest = text + whole_size;
	sonde_output_bytes(sonde_json_value(json), text, whole_size);
	if (*rest) {
		sonde_output_byte(json->output, '.');
		sonde_output_text(json->output, rest + strcspn(rest, portable));
	}
}

/// The eight digits of a value below 10^8, one to a byte, the first in the lowest.
static inline uint64_t spread_digits(uint64_t value)
{
	uint64_t fours = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
	return tens | (pairs - tens * 10) << 8;
}

void sonde_json_ints(struct sonde_json *json, const int64_t *values, size_t count)
{
	enum { LIMIT = 100000000, ROOM = 1 + sizeof(uint64_t) };
	struct sonde_buffer *buffer = &json->output->buffer;
	for (size_t i = 0; i < count;) {
		sonde_json_int(json, values[i++]);
		uint8_t *at = sonde_buffer_reserve(buffer, (count - i) * ROOM);
		for (; i < count && (uint64_t)values[i] < LIMIT; i++) {
			uint64_t digits = spread_digits((uint64_t)values[i]);
			unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;
			digits = (digits | 0x3030303030303030) >> 8 * zeros;
			*at = ',';
			memcpy(at + 1, &digits, sizeof digits);
			at += ROOM - zeros;
		}
		buffer->size = (size_t)(at - buffer->data);
	}
	sonde_output_added(json->output);
}
