// symbols/inflate.h: the compression schemes found inside ELF files. Each function replaces the
// contents of `out`, and returns false for damaged data or a size that is beyond belief.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

bool sonde_inflate_zlib(struct sonde_cursor in, uint64_t size, struct sonde_buffer *out);
bool sonde_inflate_zstd(struct sonde_cursor in, uint64_t size, struct sonde_buffer *out);
bool sonde_inflate_xz(struct sonde_cursor in, struct sonde_buffer *out);
