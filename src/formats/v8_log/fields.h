// formats/v8_log/fields.h: the comma-separated fields of one line. Each function consumes a field
// and its comma. A field of another kind fails the cursor.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/strings.h"

static inline bool sonde_v8_is_at_address(const struct sonde_cursor *in)
{
	return sonde_cursor_left(in) > 2 && in->at[0] == '0' && in->at[1] == 'x';
}

/// As it stands in the line.
struct sonde_string sonde_v8_field(struct sonde_cursor *in);
uint64_t sonde_v8_address(struct sonde_cursor *in);
/// Hexadecimal digits without "0x".
uint64_t sonde_v8_hex(struct sonde_cursor *in);
/// The value times ten to the `decimals`.
int64_t sonde_v8_number(struct sonde_cursor *in, int decimals);
/// Replaces `out` with the text as UTF-8, without its quotes and escapes, and returns it.
char *sonde_v8_text(struct sonde_cursor *in, bool may_be_quoted, struct sonde_buffer *out);
