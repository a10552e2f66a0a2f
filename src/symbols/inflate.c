#include "symbols/inflate.h"
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

/// Deflate cannot do better than this, and real sections come nowhere near it with any scheme.
enum { MAX_RATIO = 1032, ALWAYS_BELIEVED = 1 << 20, XZ_MEMORY_LIMIT = 256 << 20 };

static bool is_believable(struct sonde_cursor in, uint64_t size)
{
	return !in.failed &&
	       (size <= ALWAYS_BELIEVED || size / MAX_RATIO <= sonde_cursor_left(&in));
}

/// The size comes from the file, so a failed allocation is not fatal.
static bool make_room(struct sonde_cursor in, uint64_t size, struct sonde_buffer *out)
{
	sonde_buffer_deinit(out);
	uint8_t *data = is_believable(in, size) ? malloc(size + 1) : NULL;
	*out = (struct sonde_buffer){ data, data ? size : 0, data ? size + 1 : 0 };
	return data != NULL;
}

bool sonde_inflate_zlib(struct sonde_cursor in, uint64_t size, struct sonde_buffer *out)
{
	if (!make_room(in, size, out))
		return false;
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool is_whole =
		state && libdeflate_zlib_decompress(state, in.at, sonde_cursor_left(&in), out->data,
						    size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(state);
	return is_whole;
}

bool sonde_inflate_zstd(struct sonde_cursor in, uint64_t size, struct sonde_buffer *out)
{
	return make_room(in, size, out) &&
	       ZSTD_decompress(out->data, size, in.at, sonde_cursor_left(&in)) == size;
}

bool sonde_inflate_xz(struct sonde_cursor in, struct sonde_buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
	stream.next_in = in.at;
	stream.avail_in = sonde_cursor_left(&in);
	out->size = 0;
	while (status == LZMA_OK && is_believable(in, out->size)) {
		stream.avail_out = 64 * 1024;
		stream.next_out = sonde_buffer_reserve(out, stream.avail_out);
		status = lzma_code(&stream, LZMA_FINISH);
		out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}
