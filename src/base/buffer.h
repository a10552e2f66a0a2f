// base/buffer.h: growable bytes. All zeros is an empty buffer.
#pragma once
#include "base/varint.h"
#include "base/vector.h"
#include <stdarg.h>
#include <string.h>

struct sonde_buffer {
	uint8_t *data;
	size_t size, capacity;
};

/// Room for `more` bytes after the end. The caller fills them and adds to `size`.
static inline uint8_t *sonde_buffer_reserve(struct sonde_buffer *buffer, size_t more)
{
	if (SONDE_UNLIKELY(more >= buffer->capacity - buffer->size))
		buffer->data = sonde_vector_grow(buffer->data, &buffer->capacity,
						 buffer->size + more + 1, 1);
	return buffer->data + buffer->size;
}

static inline void sonde_buffer_add(struct sonde_buffer *buffer, const void *bytes, size_t size)
{
	if (size > 0)
		memcpy(sonde_buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

static inline void sonde_buffer_add_byte(struct sonde_buffer *buffer, uint8_t byte)
{
	*sonde_buffer_reserve(buffer, 1) = byte;
	buffer->size++;
}

static inline void sonde_buffer_add_text(struct sonde_buffer *buffer, const char *text)
{
	sonde_buffer_add(buffer, text, strlen(text));
}

static inline void sonde_buffer_add_varint(struct sonde_buffer *buffer, uint64_t value)
{
	uint8_t *end = sonde_varint_put(sonde_buffer_reserve(buffer, SONDE_VARINT_MAX), value);
	buffer->size = (size_t)(end - buffer->data);
}

/// The low `size` bytes of `value`, least significant first.
void sonde_buffer_add_le(struct sonde_buffer *buffer, uint64_t value, size_t size);
void sonde_buffer_add_hex(struct sonde_buffer *buffer, const uint8_t *bytes, size_t size);
void sonde_buffer_printf(struct sonde_buffer *buffer, const char *format, ...) SONDE_PRINTF(2, 3);
void sonde_buffer_vprintf(struct sonde_buffer *buffer, const char *format, va_list arguments)
	SONDE_PRINTF(2, 0);
/// The contents with a NUL after them, valid until the buffer grows.
char *sonde_buffer_text(struct sonde_buffer *buffer);
void sonde_buffer_deinit(struct sonde_buffer *buffer);
