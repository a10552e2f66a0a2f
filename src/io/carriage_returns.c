// Text whose lines end in a carriage return alone, as classic Mac OS and some exports write it.
#include "base/alloc.h"
#include "io/source.h"

static size_t read_lines(struct sonde_source *source, uint8_t *out, size_t room)
{
	sonde_input_fill(source->inner, 1);
	size_t size = SONDE_MIN(sonde_input_left(source->inner), room);
	for (size_t i = 0; i < size; i++)
		out[i] = source->inner->at[i] == '\r' ? '\n' : source->inner->at[i];
	sonde_input_consume(source->inner, size);
	return size;
}

struct sonde_source *sonde_carriage_return_decoder_create(struct sonde_input *inner)
{
	enum { HEAD_SIZE = 16 * 1024 };
	bool has_return = false;
	// Byte by byte, so as not to wait for more of a pipe than its first line.
	for (size_t i = 0; i < HEAD_SIZE && sonde_input_fill(inner, i + 1); i++) {
		// A line feed or any other control character shows that it is something else.
		if (inner->at[i] < ' ' && inner->at[i] != '\r' && inner->at[i] != '\t')
			return NULL;
		has_return |= i > 0 && inner->at[i - 1] == '\r';
	}
	if (!has_return)
		return NULL;
	struct sonde_source *source = SONDE_NEW(struct sonde_source);
	*source = (struct sonde_source){ .read = read_lines, .inner = inner };
	return source;
}
