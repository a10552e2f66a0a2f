// base/vector.h: growable typed arrays. All zeros is an empty vector. Growth moves the items.
// The macros evaluate `vector` more than once.
#pragma once
#include "base/alloc.h"

#define SONDE_VECTOR(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

/// A local vector that is freed at the end of its scope.
#define SONDE_AUTO_VECTOR(type) SONDE_AUTO_FREE SONDE_VECTOR(type)

void *sonde_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/// Makes room for `wanted` items in all.
#define sonde_vector_reserve(vector, wanted) \
	do { \
		size_t wanted_ = (wanted); \
		if (SONDE_UNLIKELY(wanted_ > (vector)->capacity)) \
			(vector)->items = \
				sonde_vector_grow((vector)->items, &(vector)->capacity, wanted_, \
						  sizeof(__typeof__((vector)->items[0]))); \
	} while (0)

#define sonde_vector_push(vector, ...) \
	do { \
		__typeof__((vector)->items[0]) pushed_ = (__VA_ARGS__); \
		sonde_vector_reserve(vector, (vector)->count + 1); \
		(vector)->items[(vector)->count++] = pushed_; \
	} while (0)

/// Appends zeroed items until there are at least `wanted`.
#define sonde_vector_extend(vector, wanted) \
	do { \
		size_t count_ = (wanted); \
		if (count_ > (vector)->count) { \
			sonde_vector_reserve(vector, count_); \
			__builtin_memset((vector)->items + (vector)->count, 0, \
					 (count_ - (vector)->count) * \
						 sizeof(__typeof__((vector)->items[0]))); \
			(vector)->count = count_; \
		} \
	} while (0)

#define sonde_vector_last(vector) ((vector)->items[(vector)->count - 1])

/// Loops with `item` pointing at each item. The body must not grow the vector.
#define sonde_vector_each(item, vector) \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

#define sonde_vector_sort(vector, compare) \
	do { \
		if ((vector)->count > 1) \
			qsort((vector)->items, (vector)->count, \
			      sizeof(__typeof__((vector)->items[0])), compare); \
	} while (0)

#define sonde_vector_deinit(vector) \
	do { \
		free((vector)->items); \
		(vector)->items = NULL; \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

/// For items sorted by `field`: how many have `field` <= `key`.
#define sonde_vector_count_up_to(vector, field, key) \
	({ \
		size_t low_ = 0, high_ = (vector)->count; \
		while (low_ < high_) { \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((vector)->items[middle_].field <= (key)) \
				low_ = middle_ + 1; \
			else \
				high_ = middle_; \
		} \
		low_; \
	})
