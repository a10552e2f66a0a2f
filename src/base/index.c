#include "base/index.h"

void sonde_index_grow(struct sonde_index *index)
{
	struct sonde_index old = *index;
	index->capacity = old.capacity ? old.capacity * 2 : 16;
	index->slots = sonde_alloc(index->capacity, sizeof *index->slots);
	size_t mask = index->capacity - 1;
	for (size_t from = 0; from < old.capacity; from++) {
		if (old.slots[from].id == 0)
			continue;
		size_t to = old.slots[from].hash & mask;
		while (index->slots[to].id != 0)
			to = (to + 1) & mask;
		index->slots[to] = old.slots[from];
	}
	free(old.slots);
}

void sonde_index_deinit(struct sonde_index *index)
{
	free(index->slots);
	*index = (struct sonde_index){ 0 };
}
