// Arrays of numbers, which are most of many profiles. The commas are found first, 64 bytes at a
// time, so that reading one number does not wait for the end of the one before.
#include "base/scan.h"
#include "io/json_numbers_avx2.h"
#include "io/json_reader.h"

enum { STRIDE = 64, WORD_SIZE = 8 };

static inline uint64_t find_commas(const uint8_t *at)
{
	uint64_t commas = 0;
#pragma GCC unroll 4
	for (unsigned i = 0; i < STRIDE; i += SONDE_SCAN_SIZE)
		commas |= (uint64_t)sonde_lanes_mask(sonde_lanes_load(at + i) == ',') << i;
	return commas;
}

/// False unless the text is a word at most, of digits and perhaps a point, and needs no rounding.
static inline bool read_short(const uint8_t *text, size_t size, int decimals, int64_t *ret)
{
	if (SONDE_UNLIKELY(size - 1 >= WORD_SIZE))
		return false;
	unsigned unused_bits = 8 * (unsigned)(WORD_SIZE - size);
	uint64_t digits = sonde_digits_load(text) << unused_bits;
	uint64_t others = sonde_digits_others(digits);
	if (others) {
		unsigned point = (unsigned)__builtin_ctzll(others) - 7;
		int fraction_size = WORD_SIZE - 1 - (int)point / 8;
		if (SONDE_UNLIKELY(others & (others - 1) ||
				   (uint8_t)(digits >> point) != ('.' ^ '0') ||
				   point == unused_bits || fraction_size > decimals))
			return false;
		uint64_t before_point = (others >> 7) - 1;
		digits = (digits & before_point) << 8 | (digits & ~before_point << 8);
		decimals -= fraction_size;
	}
	*ret = (int64_t)(sonde_digits_value(digits) * sonde_powers_of_ten[decimals]);
	return true;
}

/// Reads numbers and the comma after each from `*at` while they are short, and returns how many.
static size_t read_singly(const uint8_t **at, const uint8_t *end, int decimals, int64_t *out,
			  size_t room)
{
	const uint8_t *start = *at;
	size_t count = 0;
	bool goes_on = room > 0;
	for (const uint8_t *part = start; goes_on && end - part >= STRIDE; part += STRIDE) {
		uint64_t commas = find_commas(part);
		for (goes_on = commas != 0; commas; commas &= commas - 1) {
			const uint8_t *comma = part + __builtin_ctzll(commas);
			const uint8_t *text = start + (*start == ' ');
			if (count == room ||
			    !read_short(text, (size_t)(comma - text), decimals, &out[count])) {
				goes_on = false;
				break;
			}
			count++;
			start = comma + 1;
		}
	}
	*at = start;
	return count;
}

/// Reads from the start of an item while numbers are short, and stops at a comma if it read any.
static size_t read_shorts(struct sonde_json_reader *json, int decimals, int64_t *out, size_t room)
{
	// Where nulls or long numbers are common, most of the work on a group would be in vain.
	enum { TRIAL_SIZE = 4 };
	const uint8_t *at = json->at;
	size_t count = read_singly(&at, json->end, decimals, out, SONDE_MIN(room, TRIAL_SIZE));
	if (count == TRIAL_SIZE) {
		count += sonde_json_read_fours(&at, json->end, decimals, out + count, room - count);
		count += read_singly(&at, json->end, decimals, out + count, room - count);
	}
	json->at = at - (count > 0);
	return count;
}

size_t sonde_json_read_numbers(struct sonde_json_reader *json, int decimals, int64_t fallback,
			       int64_t *out, size_t room)
{
	size_t count = 0;
	for (bool may_be_short = true; count < room && sonde_json_next_item(json);) {
		size_t added = 0;
		if (may_be_short && *json->at - (unsigned)'0' < 10)
			added = read_shorts(json, decimals, out + count, room - count);
		if (added == 0) {
			const uintptr_t start = (uintptr_t)json->at;
			out[count] = sonde_json_read_scaled(json, decimals, fallback);
			// The last number before a cut may lack digits.
			added = !json->has_stopped;
			may_be_short = (uintptr_t)json->at - start <= WORD_SIZE;
		}
		count += added;
	}
	return count;
}
