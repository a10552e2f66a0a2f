#include "base/number.h"
#include <math.h>
#include <stdlib.h>

enum { MAX_EXPONENT = 9999 };

const uint32_t sonde_powers_of_ten[10] = { 1,	   10,	    100,      1000,	 10000,
					   100000, 1000000, 10000000, 100000000, 1000000000 };

static bool is_at_digit(const struct sonde_cursor *in)
{
	return in->at < in->end && (unsigned)(*in->at - '0') < 10;
}

static bool accept_byte(struct sonde_cursor *in, char byte)
{
	bool is_there = in->at < in->end && *in->at == (uint8_t)byte;
	in->at += is_there;
	return is_there;
}

static void read_digits(struct sonde_cursor *in, bool is_fraction, struct sonde_decimal *number)
{
	for (; is_at_digit(in); in->at++) {
		bool has_room = number->digits < UINT64_C(1000000000000000000);
		if (has_room)
			number->digits = number->digits * 10 + (*in->at - '0');
		if (has_room == is_fraction && abs(number->exponent) < MAX_EXPONENT)
			number->exponent += is_fraction ? -1 : 1;
	}
}

static void read_exponent(struct sonde_cursor *in, struct sonde_decimal *number)
{
	struct sonde_cursor rest = *in;
	if (!accept_byte(&rest, 'e') && !accept_byte(&rest, 'E'))
		return;
	bool is_negative = !accept_byte(&rest, '+') && accept_byte(&rest, '-');
	if (!is_at_digit(&rest))
		return;
	int exponent = 0;
	for (; is_at_digit(&rest); rest.at++)
		exponent = SONDE_MIN(exponent * 10 + (*rest.at - '0'), MAX_EXPONENT);
	number->exponent += is_negative ? -exponent : exponent;
	*in = rest;
}

bool sonde_decimal_read(struct sonde_cursor *in, struct sonde_decimal *ret)
{
	struct sonde_cursor rest = *in;
	*ret = (struct sonde_decimal){ .is_negative = accept_byte(&rest, '-') };
	if (!is_at_digit(&rest))
		return false;
	read_digits(&rest, false, ret);
	if (accept_byte(&rest, '.'))
		read_digits(&rest, true, ret);
	read_exponent(&rest, ret);
	*in = rest;
	return true;
}

int64_t sonde_decimal_scale(struct sonde_decimal number, int decimals)
{
	uint64_t value = number.digits;
	int exponent = number.exponent + decimals;
	for (; exponent > 0 && value != 0 && value != INT64_MAX; exponent--)
		value = value > INT64_MAX / 10 ? INT64_MAX : value * 10;
	for (; exponent < 0 && value != 0; exponent++)
		value = value / 10 + (exponent == -1 && value % 10 >= 5);
	value = SONDE_MIN(value, INT64_MAX);
	return number.is_negative ? -(int64_t)value : (int64_t)value;
}

double sonde_decimal_to_real(struct sonde_decimal number)
{
	if (number.digits == 0)
		return 0;
	if (number.exponent == 0)
		return number.is_negative ? -(double)number.digits : (double)number.digits;
	long double power = powl(10, abs(number.exponent)), digits = number.digits;
	double value = (double)(number.exponent < 0 ? digits / power : digits * power);
	return number.is_negative ? -value : value;
}
