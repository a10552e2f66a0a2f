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

bool sonde_proto_next_partial(struct sonde_cursor *in, struct sonde_proto_field *ret)
{
	struct sonde_cursor rest = *in;
	uint64_t tag = sonde_cursor_varint(&rest), size = sonde_cursor_varint(&rest);
	if (rest.failed || (tag & 7) != SONDE_PROTO_BYTES || tag > UINT32_MAX ||
	    size <= sonde_cursor_left(&rest))
		return sonde_proto_next(in, ret);
	*ret = (struct sonde_proto_field){ (uint32_t)(tag >> 3), SONDE_PROTO_BYTES, size, rest };
	in->at = in->end;
	return true;
}

bool sonde_proto_is_binary(struct sonde_cursor in)
{
	for (; in.at < in.end; in.at++)
		if (*in.at < '\t' || (*in.at > '\r' && *in.at < 0x1a))
			return true;
	return false;
}

struct sonde_proto_scalars sonde_proto_scalars_of(struct sonde_cursor message)
{
	struct sonde_proto_scalars scalars = { 0 };
	sonde_proto_each(field, &message) {
		if (field.number < SONDE_COUNT(scalars.values)) {
			scalars.values[field.number] = field.value;
			scalars.present |= 1U << field.number;
		}
	}
	scalars.failed = message.failed;
	return scalars;
}

struct sonde_cursor sonde_proto_find(struct sonde_cursor message, uint32_t number)
{
	sonde_proto_each(field, &message)
		if (field.number == number && field.type == SONDE_PROTO_BYTES)
			return field.bytes;
	sonde_cursor_fail(&message);
	return message;
}
