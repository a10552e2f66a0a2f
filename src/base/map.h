// base/map.h: a hash table from 64-bit keys to non-zero 32-bit values. All zeros is an empty map.
#pragma once
#include "base/hash.h"

struct sonde_map_slot {
	uint64_t key;
	/// 0 in a free slot.
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct sonde_map {
	struct sonde_map_slot *slots;
	/// `capacity` is 0 or a power of two.
	size_t count, capacity;
};

static inline uint64_t sonde_map_pair(uint32_t high, uint32_t low)
{
	// clang-tidy 14 takes a shift for undefined here.
	return high * (UINT64_C(1) << 32) | low;
}

/// The slot that holds `key`, or the free one where it belongs. The map must have slots.
static inline struct sonde_map_slot *sonde_map_probe(const struct sonde_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, i = sonde_hash_u64(key) & mask;
	while (map->slots[i].value != 0 && map->slots[i].key != key)
		i = (i + 1) & mask;
	return &map->slots[i];
}

/// 0 if the key is absent.
static inline uint32_t sonde_map_get(const struct sonde_map *map, uint64_t key)
{
	return map->count > 0 ? sonde_map_probe(map, key)->value : 0;
}

void sonde_map_grow(struct sonde_map *map);

/// The key's value. An absent key gets `value`, which must not be 0.
static inline uint32_t sonde_map_intern(struct sonde_map *map, uint64_t key, uint32_t value)
{
	if (SONDE_UNLIKELY(map->count * 3 >= map->capacity * 2))
		sonde_map_grow(map);
	struct sonde_map_slot *slot = sonde_map_probe(map, key);
	if (slot->value == 0) {
		*slot = (struct sonde_map_slot){ key, value };
		map->count++;
	}
	return slot->value;
}

/// Adds or replaces. The value 0 removes the key.
void sonde_map_set(struct sonde_map *map, uint64_t key, uint32_t value);
void sonde_map_deinit(struct sonde_map *map);
