// support/round_trip.h: writing and reading profiles in memory, and comparing them by meaning,
// whatever their ids.
#pragma once
#include "base/buffer.h"
#include "formats/format.h"

/// What is compared besides the names in each sample's stack and its default metric.
enum test_aspect {
	TEST_TIMES = 1 << 0,
	TEST_THREADS = 1 << 1,
	/// Modules, addresses and symbols.
	TEST_CODE = 1 << 2,
	/// Files, lines, inlining and categories.
	TEST_SOURCE = 1 << 3,
	TEST_ALL_METRICS = 1 << 4,
	/// CPU, CPU mode, unwind error and labels.
	TEST_CONTEXT = 1 << 5,
	TEST_MARKERS = 1 << 6,
	TEST_COUNTERS = 1 << 7,
	/// Losses, facts, interval and span.
	TEST_SUMMARY = 1 << 8,
	TEST_EVERYTHING = (1 << 9) - 1,
};

/// Fails at the first difference. Equal samples are summed first, so their order does not count.
void assert_same_profile(const struct sonde_profile *actual, const struct sonde_profile *expected,
			 unsigned aspects);

/// Adds each notice, and a line break, to the buffer.
struct sonde_notices test_notices(struct sonde_buffer *lines);
struct sonde_buffer test_write_profile(const struct sonde_profile *profile, const char *format,
				       struct sonde_write_options options);
/// The input is called "memory". `notices` may be NULL, and then a notice fails the test.
SONDE_MUST_USE struct sonde_error *test_read_profile(const void *bytes, size_t size,
						     struct sonde_buffer *notices,
						     struct sonde_profile **ret);
