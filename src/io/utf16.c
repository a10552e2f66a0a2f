// Turns UTF-16 text, as PowerShell and Notepad save it, into UTF-8.
#include "base/text.h"
#include "io/source.h"

enum { SNIFF_SIZE = 256, MIN_SNIFF_SIZE = 6, MAX_UTF8_PER_UNIT = 3 };

struct utf16_decoder {
	struct sonde_source source;
	bool is_big_endian;
	struct sonde_buffer text;
};

static uint32_t unit_at(const uint8_t *at, bool is_big_endian)
{
	return (uint32_t)at[is_big_endian] | (uint32_t)at[!is_big_endian] << 8;
}

/// Without a byte order mark, text is mostly ASCII and has no control characters, while binary
/// formats have small numbers and runs of zeros.
static bool looks_like_text(struct sonde_cursor head, bool is_big_endian)
{
	size_t size = SONDE_MIN(sonde_cursor_left(&head), SNIFF_SIZE), ascii = 0;
	for (size_t at = 0; at + 1 < size; at += 2) {
		uint32_t unit = unit_at(head.at + at, is_big_endian);
		if (unit < ' ' && unit != '\t' && unit != '\n' && unit != '\r')
			return false;
		ascii += unit < 0x7f;
	}
	return size >= MIN_SNIFF_SIZE && ascii * 4 >= size / 2;
}

static size_t read_as_utf8(struct sonde_source *source, uint8_t *out, size_t room)
{
	struct utf16_decoder *self = (struct utf16_decoder *)source;
	struct sonde_input *inner = source->inner;
	self->text.size = 0;
	// A lone last byte is half a character, and is dropped.
	while (self->text.size + 2 * MAX_UTF8_PER_UNIT <= room && sonde_input_fill(inner, 2)) {
		uint32_t character = unit_at(inner->at, self->is_big_endian);
		sonde_input_consume(inner, 2);
		if (character < 0x80) {
			sonde_buffer_add_byte(&self->text, (uint8_t)character);
			continue;
		}
		if ((character & 0xfc00) == 0xd800 && sonde_input_fill(inner, 2)) {
			uint32_t low = unit_at(inner->at, self->is_big_endian);
			if ((low & 0xfc00) == 0xdc00) {
				character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
				sonde_input_consume(inner, 2);
			}
		}
		sonde_utf8_encode(&self->text, character);
	}
	memcpy(out, sonde_buffer_text(&self->text), self->text.size);
	return self->text.size;
}

static void deinit(struct sonde_source *source)
{
	sonde_buffer_deinit(&((struct utf16_decoder *)source)->text);
}

struct sonde_source *sonde_utf16_decoder_create(struct sonde_input *inner)
{
	struct sonde_cursor head = sonde_input_peek(inner, SNIFF_SIZE), mark = head;
	// The mark stays: it becomes the UTF-8 one, which the input drops.
	bool is_big_endian = sonde_cursor_accept(&mark, "\xfe\xff");
	if (!is_big_endian && !sonde_cursor_accept(&mark, "\xff\xfe") &&
	    !looks_like_text(head, false)) {
		is_big_endian = looks_like_text(head, true);
		if (!is_big_endian)
			return NULL;
	}
	struct utf16_decoder *self = SONDE_NEW(struct utf16_decoder);
	self->source = (struct sonde_source){ read_as_utf8, deinit, inner };
	self->is_big_endian = is_big_endian;
	return &self->source;
}
