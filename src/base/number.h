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
