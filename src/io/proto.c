#include "io/proto.h"
#include "base/text.h"

void sonde_proto_add_fixed64(struct sonde_buffer *out, uint32_t number, uint64_t value)
{
	sonde_proto_add_tag(out, number, SONDE_PROTO_FIXED64);
	sonde_buffer_add_le(out, value, sizeof value);
}

void sonde_proto_add_bytes(struct sonde_buffer *out, uint32_t number, const void *bytes,
			   size_t size)
{
	sonde_proto_add_tag(out, number, SONDE_PROTO_BYTES);
	sonde_buffer_add_varint(out, size);
	sonde_buffer_add(out, bytes, size);
}

void sonde_proto_add_string(struct sonde_buffer *out, uint32_t number, const char *text,
			    size_t size)
{
	size_t start = sonde_proto_begin(out, number);
	sonde_add_valid_utf8(out, text, size);
	sonde_proto_end(out, start);
}

void sonde_proto_end(struct sonde_buffer *out, size_t start)
{
	uint8_t length[SONDE_VARINT_MAX];
	size_t size = out->size - start;
	// One byte was left for the length, which is enough for most messages.
	size_t extra = (size_t)(sonde_varint_put(length, size) - length) - 1;
	if (extra > 0) {
		sonde_buffer_reserve(out, extra);
		memmove(out->data + start + extra, out->data + start, size);
		out->size += extra;
	}
	memcpy(out->data + start - 1, length, extra + 1);
}
