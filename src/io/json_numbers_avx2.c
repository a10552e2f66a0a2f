#include "io/json_numbers_avx2.h"
#include "base/number.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2,bmi,popcnt")))

enum { STRIDE = 64, LANES = 4, GROUP_SIZE = 64, WORD_SIZE = 8 };

/// Each word holds the text of one number, and what follows it.
typedef uint64_t words __attribute__((vector_size(32)));
typedef int64_t signed_words __attribute__((vector_size(32)));
typedef uint8_t bytes __attribute__((vector_size(32)));

/// The sum of each word's bytes.
WITH_AVX2 static inline words sum_bytes(words of)
{
	return (words)_mm256_sad_epu8((__m256i)of, _mm256_setzero_si256());
}

WITH_AVX2 static inline words multiply_low_halves(words a, words b)
{
	return (words)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

WITH_AVX2 static inline bool is_zero(words all)
{
	return _mm256_testz_si256((__m256i)all, (__m256i)all);
}

/// Moves each number's text to the end of its word, with digits as their values. A word gets a
/// byte that is no digit if its text is too long, or does not start with a digit.
WITH_AVX2 static inline words align_digits(words text)
{
	text >>= (words)((text & 0xff) == ' ') & 8;
	words commas = (words)((bytes)text == ',');
	words size_in_bits = sum_bytes((commas - 1) & ~commas & 0x0808080808080808);
	words digits = text ^ 0x3030303030303030;
	words faults = (words)(commas == 0) | (words)((signed_words)(digits & 0xff) > 9);
	return (words)_mm256_sllv_epi64((__m256i)digits, (__m256i)(64 - size_in_bits)) | faults;
}

WITH_AVX2 static inline bool are_digits(words digits)
{
	return is_zero((words)_mm256_subs_epu8((__m256i)digits, _mm256_set1_epi8(9)));
}

/// The digits before a point move up to take its place. Returns how many follow it.
WITH_AVX2 static inline words remove_points(words *digits)
{
	words points = (words)((bytes)*digits == ('.' ^ '0')), has_point = (words)(points != 0);
	words through_point = (((points & -points) << 8) - 1) & has_point;
	*digits = (*digits << 8 & through_point) | (*digits & ~through_point);
	return sum_bytes(~through_point & has_point & 0x0101010101010101);
}

WITH_AVX2 static inline words values_of(words digits)
{
	__m256i pairs = _mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(10 | 1 << 8));
	words fours = (words)_mm256_madd_epi16(pairs, _mm256_set1_epi32(100 | 1 << 16));
	return multiply_low_halves(fours, (words){ 0 } + 10000) + (fours >> 32);
}

/// Turns aligned digits into numbers, in place, and returns how many before the first fault.
/// Item i of `factors` is for i digits after the point, and is 0 if they are too many.
WITH_AVX2 static size_t convert(int64_t *items, size_t count, const uint32_t *factors)
{
	__m256i all_factors = _mm256_loadu_si256((const __m256i *)factors);
	words whole_factor = (words){ 0 } + factors[0];
	for (size_t i = 0; i < count; i += LANES) {
		words digits, factor = whole_factor;
		memcpy(&digits, items + i, sizeof digits);
		if (!are_digits(digits)) {
			factor = (words)_mm256_permutevar8x32_epi32(
				all_factors, (__m256i)remove_points(&digits));
			if (!are_digits(digits | (words)(factor << 32 == 0)))
				return i;
		}
		words values = multiply_low_halves(values_of(digits), factor);
		memcpy(items + i, &values, sizeof values);
	}
	return count;
}

WITH_AVX2 static inline uint64_t find_commas(const uint8_t *at)
{
	bytes low, high;
	memcpy(&low, at, sizeof low);
	memcpy(&high, at + sizeof low, sizeof high);
	return (uint32_t)_mm256_movemask_epi8((__m256i)(low == ',')) |
	       (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(high == ',')) << 32;
}

static inline uint64_t word_at(const uint8_t *at)
{
	uint64_t word;
	memcpy(&word, at, sizeof word);
	return word;
}

/// Lists where the text after each comma starts, and returns how many. It writes up to STRIDE
/// items, since a loop that always takes as long is predicted.
WITH_AVX2 static inline size_t list_starts(const uint8_t *text, uint32_t offset, uint32_t *starts)
{
	enum { USUAL_LIMIT = 16 };
	uint64_t commas = find_commas(text + offset);
	size_t count = (size_t)__builtin_popcountll(commas);
	do {
#pragma GCC unroll 16
		for (size_t i = 0; i < USUAL_LIMIT; i++, commas &= commas - 1)
			*starts++ = offset + 1 + (uint32_t)_tzcnt_u64(commas);
	} while (commas);
	return count;
}

/// Each step is a loop of its own: as one, they are too long for the CPU to overlap its rounds.
WITH_AVX2 static size_t read_group(const uint8_t **at, const uint8_t *end, const uint32_t *factors,
				   int64_t *out, size_t room)
{
	const uint8_t *text = *at;
	uint32_t starts[GROUP_SIZE + STRIDE];
	starts[0] = 0;
	size_t size = SONDE_MIN((size_t)(end - text), (size_t)GROUP_SIZE * WORD_SIZE), count = 0;
	for (uint32_t offset = 0; offset + STRIDE <= size && count < room; offset += STRIDE)
		count += list_starts(text, offset, starts + count + 1);
	count = SONDE_MIN(count, room) / LANES * LANES;
	for (size_t i = 0; i < count; i += LANES) {
		words digits = align_digits(
			(words){ word_at(text + starts[i]), word_at(text + starts[i + 1]),
				 word_at(text + starts[i + 2]), word_at(text + starts[i + 3]) });
		memcpy(out + i, &digits, sizeof digits);
	}
	count = convert(out, count, factors);
	*at = text + starts[count];
	return count;
}

static size_t read_groups(const uint8_t **at, const uint8_t *end, int decimals, int64_t *out,
			  size_t room)
{
	uint32_t factors[WORD_SIZE] = { 0 };
	for (int i = 0; i < WORD_SIZE && i <= decimals; i++)
		factors[i] = sonde_powers_of_ten[decimals - i];
	size_t count = 0;
	for (size_t added = GROUP_SIZE; added == GROUP_SIZE && count < room; count += added)
		added = read_group(at, end, factors, out + count,
				   SONDE_MIN(room - count, GROUP_SIZE));
	return count;
}

size_t sonde_json_read_fours(const uint8_t **at, const uint8_t *end, int decimals, int64_t *out,
			     size_t room)
{
	bool is_able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
		       __builtin_cpu_supports("popcnt");
	return is_able ? read_groups(at, end, decimals, out, room) : 0;
}
#else
size_t sonde_json_read_fours(const uint8_t **at SONDE_UNUSED, const uint8_t *end SONDE_UNUSED,
			     int decimals SONDE_UNUSED, int64_t *out SONDE_UNUSED,
			     size_t room SONDE_UNUSED)
{
	return 0;
}
#endif
