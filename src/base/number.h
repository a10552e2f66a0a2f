// base/number.h: numbers in text, read without the locale.
#pragma once
#include "base/cursor.h"

/// The value is `digits` times ten to the `exponent`. Digits beyond the first 19 are dropped.
struct sonde_decimal {
	uint64_t digits;
	int exponent;
	bool is_negative;
};

/// Consumes a number such as -12.5e3. False, and nothing is consumed, if there is none.
bool sonde_decimal_read(struct sonde_cursor *in, struct sonde_decimal *ret);
/// The value times ten to the `decimals`, rounded, and held within ±INT64_MAX.
/// It is exact where a double is not: microseconds since 1970 become nanoseconds with 3.
int64_t sonde_decimal_scale(struct sonde_decimal number, int decimals);
double sonde_decimal_to_real(struct sonde_decimal number);

extern const uint32_t sonde_powers_of_ten[10];

/// Eight characters as a word, in which a decimal digit's byte holds its value.
static inline uint64_t sonde_digits_load(const uint8_t *text)
{
	uint64_t word;
	memcpy(&word, text, sizeof word);
	return word ^ 0x3030303030303030;
}

/// The top bit of each byte that is no digit. Bits after a byte beyond ASCII may be set too.
static inline uint64_t sonde_digits_others(uint64_t digits)
{
	return (digits | (digits + 0x7676767676767676)) & 0x8080808080808080;
}

/// All eight must be digits.
static inline uint64_t sonde_digits_value(uint64_t digits)
{
	digits = digits * (1 + (10 << 8)) >> 8 & 0x00ff00ff00ff00ff;
	digits = digits * (1 + (100 << 16)) >> 16 & 0x0000ffff0000ffff;
	return digits * (1 + (10000ULL << 32)) >> 32;
}

/// 0 to 15, or -1 if the character is no hexadecimal digit.
static inline int sonde_hex_digit(uint8_t character)
{
	unsigned digit = character - (unsigned)'0', letter = (character | 0x20U) - 'a';
	return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
}

/// Consumes up to 16 hexadecimal digits. False if there is none.
static inline bool sonde_hex_read(struct sonde_cursor *in, uint64_t *ret)
{
	const uint8_t *at = in->at, *end = at + SONDE_MIN(sonde_cursor_left(in), 16);
	uint64_t value = 0;
	for (int digit; at < end && (digit = sonde_hex_digit(*at)) >= 0; at++)
		value = value << 4 | (uint64_t)digit;
	bool has_digits = at > in->at;
	in->at = at;
	*ret = value;
	return has_digits;
}
