// base/macros.h: attributes, scope guards and small arithmetic helpers.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SONDE_MUST_USE __attribute__((warn_unused_result))
#define SONDE_UNUSED __attribute__((unused))
#define SONDE_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define SONDE_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SONDE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define SONDE_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/// Both evaluate an argument twice.
#define SONDE_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SONDE_MAX(a, b) ((a) > (b) ? (a) : (b))
/// -1, 0 or 1, for qsort.
#define SONDE_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/// Declares `struct type *`, passed to type_destroy() at the end of its scope unless it is NULL.
#define SONDE_AUTO(type) __attribute__((cleanup(type##_guard))) struct type *
/// Stands in a header after type_destroy(), and makes SONDE_AUTO(type) work.
#define SONDE_DEFINE_AUTO(type) \
	static inline void type##_guard(struct type **object) \
	{ \
		if (*object) \
			type##_destroy(*object); \
	}

/// Declares a `struct type` value, passed to type_deinit() at the end of its scope.
#define SONDE_SCOPED(type) __attribute__((cleanup(type##_deinit))) struct type

/// Yields a pointer and leaves NULL behind, so that its guard does nothing.
#define SONDE_MOVE(pointer) \
	({ \
		__auto_type moved_ = (pointer); \
		(pointer) = NULL; \
		moved_; \
	})

/// Sums of values from files stop at the ends of the range instead of wrapping.
static inline int64_t sonde_saturating_add(int64_t a, int64_t b)
{
	int64_t sum;
	if (SONDE_UNLIKELY(__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN))
		return a < 0 || b < 0 ? INT64_MIN + 1 : INT64_MAX;
	return sum;
}
