// io/proto.h: the protobuf wire format, without schemas.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

enum sonde_proto_type {
	SONDE_PROTO_VARINT = 0,
	SONDE_PROTO_FIXED64 = 1,
	SONDE_PROTO_BYTES = 2,
	SONDE_PROTO_FIXED32 = 5,
};

static inline void sonde_proto_add_tag(struct sonde_buffer *out, uint32_t number,
				       enum sonde_proto_type type)
{
	sonde_buffer_add_varint(out, (uint64_t)number << 3 | type);
}

/// Also for int64, bool and enums.
static inline void sonde_proto_add_varint(struct sonde_buffer *out, uint32_t number, uint64_t value)
{
	sonde_proto_add_tag(out, number, SONDE_PROTO_VARINT);
	sonde_buffer_add_varint(out, value);
}

/// For fields whose absence means 0.
static inline void sonde_proto_add_nonzero(struct sonde_buffer *out, uint32_t number,
					   uint64_t value)
{
	if (value != 0)
		sonde_proto_add_varint(out, number, value);
}

void sonde_proto_add_fixed64(struct sonde_buffer *out, uint32_t number, uint64_t value);
void sonde_proto_add_bytes(struct sonde_buffer *out, uint32_t number, const void *bytes,
			   size_t size);
/// Invalid bytes become U+FFFD, since parsers refuse strings that are not UTF-8.
void sonde_proto_add_string(struct sonde_buffer *out, uint32_t number, const char *text,
			    size_t size);

/// Starts a nested message or a packed list. The buffer must not be flushed until the result is
/// passed to sonde_proto_end().
static inline size_t sonde_proto_begin(struct sonde_buffer *out, uint32_t number)
{
	sonde_proto_add_tag(out, number, SONDE_PROTO_BYTES);
	sonde_buffer_add_byte(out, 0);
	return out->size;
}

void sonde_proto_end(struct sonde_buffer *out, size_t start);

struct sonde_proto_field {
	uint32_t number;
	enum sonde_proto_type type;
	/// 0 for SONDE_PROTO_BYTES.
	uint64_t value;
	/// What follows the tag and any length.
	struct sonde_cursor bytes;
};

/// False at the end of the message, and on a malformed field, which sets `in->failed`.
static inline bool sonde_proto_next(struct sonde_cursor *in, struct sonde_proto_field *ret)
{
	if (in->at == in->end)
		return false;
	uint64_t tag = sonde_cursor_varint(in);
	*ret = (struct sonde_proto_field){ (uint32_t)(tag >> 3), tag & 7, 0, *in };
	if (ret->type == SONDE_PROTO_BYTES) {
		ret->bytes = sonde_cursor_take(in, sonde_cursor_varint(in));
	} else {
		if (ret->type == SONDE_PROTO_VARINT)
			ret->value = sonde_cursor_varint(in);
		else if (ret->type == SONDE_PROTO_FIXED64)
			ret->value = sonde_cursor_le64(in);
		else if (ret->type == SONDE_PROTO_FIXED32)
			ret->value = sonde_cursor_le32(in);
		else
			sonde_cursor_fail(in);
		ret->bytes.end = in->at;
		ret->bytes.end_offset = sonde_cursor_offset(in);
	}
	if (SONDE_UNLIKELY(ret->number == 0 || tag > UINT32_MAX))
		sonde_cursor_fail(in);
	return !in->failed;
}

#define sonde_proto_each(field, in) \
	for (struct sonde_proto_field field; sonde_proto_next(in, &field);)

/// For the start of a file: as sonde_proto_next(), but a field whose bytes run past the end holds
/// those that are there, and has their promised size as its `value`.
bool sonde_proto_next_partial(struct sonde_cursor *in, struct sonde_proto_field *ret);
/// Whether the bytes hold a control character that text does not, as real messages do. Some text
/// is well-formed protobuf too.
bool sonde_proto_is_binary(struct sonde_cursor in);

/// A message of which only the last value of each low-numbered field matters.
struct sonde_proto_scalars {
	/// By field number; 0 if absent.
	uint64_t values[32];
	/// Bit i says that field i is there.
	uint32_t present;
	bool failed;
};

struct sonde_proto_scalars sonde_proto_scalars_of(struct sonde_cursor message);
/// The bytes of the first field with that number. Without one the cursor is empty and has failed.
struct sonde_cursor sonde_proto_find(struct sonde_cursor message, uint32_t number);

/// Takes the next item of a repeated varint field, whether it is packed or not. False at its
/// end, and on a malformed item, which sets `field->bytes.failed`.
static inline bool sonde_proto_next_varint(struct sonde_proto_field *field, uint64_t *ret)
{
	if (field->bytes.at == field->bytes.end)
		return false;
	*ret = sonde_cursor_varint(&field->bytes);
	return !field->bytes.failed;
}
