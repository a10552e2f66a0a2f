// io/json_numbers_avx2.h: short numbers, four at a time, on CPUs that can.
#pragma once
#include "base/macros.h"

/// Reads numbers and the comma after each from `*at`, as json_numbers.c does, and returns how many.
/// It may stop at any of them, and without AVX2 it reads none. All of `out` may be written to.
/// Eight bytes after `end` must be readable.
size_t sonde_json_read_fours(const uint8_t **at, const uint8_t *end, int decimals, int64_t *out,
			     size_t room);
