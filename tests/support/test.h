// support/test.h: cmocka, and assertions about errors.
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include <cmocka.h>

#define TEST(name) static void name(void **state SONDE_UNUSED)

/// Defines main(), given cmocka_unit_test() entries.
#define TEST_MAIN(...) \
	int main(void) \
	{ \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
		return cmocka_run_group_tests(tests, NULL, NULL); \
	}

#define assert_ok(call) \
	do { \
		struct sonde_error *unexpected_ = (call); \
		if (unexpected_) \
			fail_msg("unexpected error: %s", unexpected_->message); \
	} while (0)

#define assert_contains(text, part) \
	do { \
		const char *text_ = (text), *part_ = (part); \
		if (!strstr(text_, part_)) \
			fail_msg("\"%s\" is not in \"%s\"", part_, text_); \
	} while (0)

/// The call fails with a message that holds `part`.
#define assert_fails(call, part) \
	do { \
		SONDE_AUTO(sonde_error) expected_ = (call); \
		assert_contains(expected_ ? expected_->message : "no error", part); \
	} while (0)

/// A seeded generator, so that a failure repeats.
static inline uint64_t test_random(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}
