#include "base/buffer.h"
#include <stdio.h>

void sonde_buffer_add_le(struct sonde_buffer *buffer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		sonde_buffer_add_byte(buffer, (uint8_t)value);
}

void sonde_buffer_add_hex(struct sonde_buffer *buffer, const uint8_t *bytes, size_t size)
{
	static const uint8_t digits[] = "0123456789abcdef";
	for (size_t i = 0; i < size; i++) {
		sonde_buffer_add_byte(buffer, digits[bytes[i] >> 4]);
		sonde_buffer_add_byte(buffer, digits[bytes[i] & 15]);
	}
}

void sonde_buffer_vprintf(struct sonde_buffer *buffer, const char *format, va_list arguments)
{
	enum { USUAL_SIZE = 128 };
	va_list again;
	va_copy(again, arguments);
	char *end = (char *)sonde_buffer_reserve(buffer, USUAL_SIZE);
	int size = vsnprintf(end, USUAL_SIZE, format, arguments);
	if (size >= USUAL_SIZE) {
		end = (char *)sonde_buffer_reserve(buffer, (size_t)size + 1);
		size = vsnprintf(end, (size_t)size + 1, format, again);
	}
	va_end(again);
	buffer->size += (size_t)SONDE_MAX(size, 0);
}

void sonde_buffer_printf(struct sonde_buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

char *sonde_buffer_text(struct sonde_buffer *buffer)
{
	*sonde_buffer_reserve(buffer, 1) = 0;
	return (char *)buffer->data;
}

void sonde_buffer_deinit(struct sonde_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct sonde_buffer){ 0 };
}
