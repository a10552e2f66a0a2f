// base/scan.h: looks at 16 bytes at once. All 16 must be readable, so scan only padded buffers.
#pragma once
#include "base/macros.h"
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { SONDE_SCAN_SIZE = 16 };

/// Comparing it with a byte gives 0xff in each lane where that holds.
typedef uint8_t sonde_lanes __attribute__((vector_size(SONDE_SCAN_SIZE)));

static inline sonde_lanes sonde_lanes_load(const void *bytes)
{
	sonde_lanes lanes;
	memcpy(&lanes, bytes, sizeof lanes);
	return lanes;
}

/// Bit i is the outcome in lane i of a comparison.
#define sonde_lanes_mask(comparison) sonde_lanes_top_bits((sonde_lanes)(comparison))

static inline unsigned sonde_lanes_top_bits(sonde_lanes lanes)
{
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
	uint64_t halves[2];
	memcpy(halves, &lanes, sizeof halves);
	// The product gathers each byte's top bit in its own top byte.
	const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
	return (unsigned)((halves[0] & tops) * gather >> 56 |
			  (halves[1] & tops) * gather >> 56 << 8);
#endif
}
