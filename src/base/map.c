#include "base/map.h"
#include "base/alloc.h"

void sonde_map_grow(struct sonde_map *map)
{
	struct sonde_map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = sonde_alloc(map->capacity, sizeof *map->slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value != 0)
			*sonde_map_probe(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

static void remove_key(struct sonde_map *map, uint64_t key)
{
	if (sonde_map_get(map, key) == 0)
		return;
	// Later slots of the run move back into the hole, so that no tombstones pile up.
	size_t mask = map->capacity - 1, hole = (size_t)(sonde_map_probe(map, key) - map->slots);
	for (size_t i = (hole + 1) & mask; map->slots[i].value != 0; i = (i + 1) & mask) {
		size_t home = sonde_hash_u64(map->slots[i].key) & mask;
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void sonde_map_set(struct sonde_map *map, uint64_t key, uint32_t value)
{
	if (value == 0)
		remove_key(map, key);
	else if (sonde_map_intern(map, key, value) != value)
		sonde_map_probe(map, key)->value = value;
}

void sonde_map_deinit(struct sonde_map *map)
{
	free(map->slots);
	*map = (struct sonde_map){ 0 };
}
