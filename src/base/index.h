// base/index.h: a hash index over rows that the caller keeps, for interning. Ids are not 0.
// All zeros is an empty index.
#pragma once
#include "base/hash.h"
#include "base/vector.h"
#include <string.h>

struct sonde_index_slot {
	uint32_t hash, id;
};

struct sonde_index {
	struct sonde_index_slot *slots;
	size_t count, capacity;
};

void sonde_index_grow(struct sonde_index *index);
void sonde_index_deinit(struct sonde_index *index);

/// The id of a row with this hash for which `matches(key, id)` holds. If there is none, `new_id`
/// is entered and returned, and the caller adds that row.
static inline uint32_t sonde_index_intern(struct sonde_index *index, uint64_t hash,
					  bool (*matches)(const void *key, uint32_t id),
					  const void *key, uint32_t new_id)
{
	if (SONDE_UNLIKELY(index->count * 3 >= index->capacity * 2))
		sonde_index_grow(index);
	size_t mask = index->capacity - 1;
	for (size_t i = (uint32_t)hash & mask;; i = (i + 1) & mask) {
		struct sonde_index_slot *slot = &index->slots[i];
		if (slot->id == 0) {
			*slot = (struct sonde_index_slot){ (uint32_t)hash, new_id };
			index->count++;
			return new_id;
		}
		if (slot->hash == (uint32_t)hash && matches(key, slot->id))
			return slot->id;
	}
}

struct sonde_row_key {
	const void *rows, *row;
	size_t size;
};

static inline bool sonde_row_key_matches(const void *key, uint32_t id)
{
	const struct sonde_row_key *wanted = key;
	return memcmp((const char *)wanted->rows + id * wanted->size, wanted->row, wanted->size) ==
	       0;
}

/// The position in `vector` of a row with the same bytes as `*new_row`, appended if there is none.
/// The row type has no padding, and the vector's item 0 is a placeholder.
#define sonde_index_intern_row(index, vector, new_row) \
	({ \
		struct sonde_row_key key_ = { (vector)->items, (new_row), sizeof *(new_row) }; \
		uint32_t id_ = sonde_index_intern((index), sonde_hash_bytes(key_.row, key_.size), \
						  sonde_row_key_matches, &key_, \
						  (uint32_t)(vector)->count); \
		if (id_ == (vector)->count) \
			sonde_vector_push(vector, *(new_row)); \
		id_; \
	})
