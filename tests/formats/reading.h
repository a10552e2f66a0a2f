// formats/reading.h: reading inputs that tests build, whole, cut and damaged.
#pragma once
#include "profile/samples.h"
#include "support/round_trip.h"
#include "support/sketch.h"
#include "support/test.h"

/// There must be a notice that holds `notice`, or none if that is NULL.
static inline struct sonde_profile *read_bytes(const void *bytes, size_t size, const char *notice)
{
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	struct sonde_profile *profile = NULL;
	assert_ok(test_read_profile(bytes, size, notice ? &notices : NULL, &profile));
	if (notice)
		assert_contains(sonde_buffer_text(&notices), notice);
	return profile;
}

static inline struct sonde_profile *read_text(const char *text, const char *notice)
{
	return read_bytes(text, strlen(text), notice);
}

static inline void assert_stacks(const struct sonde_profile *profile, const char *expected)
{
	SONDE_AUTO_FREE char *actual = test_sketch_of(profile);
	assert_string_equal(actual, expected);
}

static inline struct sonde_sample sample_at(const struct sonde_profile *profile, size_t position)
{
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (; position > 0; position--)
		assert_non_null(sonde_samples_next(&samples));
	assert_non_null(sonde_samples_next(&samples));
	return samples.current;
}

static inline struct sonde_frame leaf_at(const struct sonde_profile *profile, size_t position)
{
	uint32_t location = profile->stacks.items[sample_at(profile, position).stack].location;
	return profile->frames.items[profile->names.items[location]];
}

/// 0 if it is refused.
static inline uint64_t rows_in(const void *bytes, size_t size)
{
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	SONDE_AUTO(sonde_profile) profile = NULL;
	SONDE_AUTO(sonde_error) error = test_read_profile(bytes, size, &notices, &profile);
	return error || strcmp(profile->format, "folded") == 0 ? 0
							       : sonde_profile_row_count(profile);
}

/// A longer prefix never has fewer samples, and no damage crashes the reader.
static inline void assert_survives_damage(const void *bytes, size_t size)
{
	uint64_t rows = 0, seed = 1;
	for (size_t cut = 0; cut <= size; cut++) {
		uint64_t more = rows_in(bytes, cut);
		assert_in_range(more, rows, UINT32_MAX);
		rows = more;
	}
	assert_true(rows > 0);
	SONDE_AUTO_FREE uint8_t *copy = sonde_alloc(size, 1);
	for (int i = 0; i < 2000; i++) {
		memcpy(copy, bytes, size);
		for (int left = 1 + i % 4; left > 0; left--) {
			uint8_t byte = i % 2 ? (uint8_t)test_random(&seed)
					     : copy[test_random(&seed) % size];
			copy[test_random(&seed) % size] = byte;
		}
		rows_in(copy, size);
	}
}
