#include "base/vector.h"

void *sonde_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 4;
	*capacity = SONDE_MAX(grown, wanted);
	return sonde_realloc(items, *capacity, item_size);
}
