// formats/exchange.h: what the tests of pprof, Firefox and Perfetto share.
#pragma once
#include "io/proto.h"
#include "profile/samples.h"
#include "support/random_profile.h"
#include "support/round_trip.h"
#include "support/sketch.h"
#include "support/test.h"

/// These formats hold only valid UTF-8.
static inline struct sonde_profile *valid_random_profile(uint64_t seed, size_t size)
{
	struct sonde_profile *profile = test_random_profile(seed, size);
	sonde_vector_each(string, &profile->strings.entries)
		for (char *at = (char *)string->text; (at = strpbrk(at, "\xff\xc0"));)
			*at = '?';
	return profile;
}

static inline struct sonde_buffer written(const struct sonde_profile *profile, const char *format)
{
	return test_write_profile(profile, format,
				  (struct sonde_write_options){ profile->default_metric });
}

static inline struct sonde_profile *read_back(const struct sonde_profile *profile,
					      const char *format)
{
	SONDE_SCOPED(sonde_buffer) file = written(profile, format);
	struct sonde_profile *copy = NULL;
	assert_ok(test_read_profile(file.data, file.size, NULL, &copy));
	assert_string_equal(copy->format, format);
	return copy;
}

static inline void assert_rows(const struct sonde_profile *profile, const char *expected)
{
	SONDE_AUTO_FREE char *rows = test_sketch_of(profile);
	assert_string_equal(rows, expected);
}

/// Every prefix is refused or has no fewer rows than a shorter one, and corruptions do no harm.
static inline void assert_survives_damage(const char *format)
{
	SONDE_AUTO(sonde_profile) original = valid_random_profile(3, 12);
	SONDE_SCOPED(sonde_buffer) file = written(original, format);
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	uint64_t most_rows = 0, salvaged = 0, seed = 1;
	for (size_t size = 0; size <= file.size; size++) {
		SONDE_AUTO(sonde_profile) profile = NULL;
		notices.size = 0;
		SONDE_AUTO(sonde_error)
		error = test_read_profile(file.data, size, &notices, &profile);
		if (error || strcmp(profile->format, format) != 0)
			continue;
		assert_true(sonde_profile_row_count(profile) >= most_rows);
		most_rows = sonde_profile_row_count(profile);
		salvaged += most_rows > 0 && notices.size > 0;
	}
	assert_true(salvaged > 20);
	for (int round = 0; round < 3000 && file.size > 0; round++) {
		size_t at = test_random(&seed) % file.size;
		uint8_t saved = file.data[at], noise = (uint8_t)test_random(&seed);
		file.data[at] = round % 2 ? noise : '0' + noise % 10;
		SONDE_AUTO(sonde_profile) profile = NULL;
		SONDE_AUTO(sonde_error)
		error = test_read_profile(file.data, file.size, &notices, &profile);
		assert_true(error || profile);
		file.data[at] = saved;
	}
}

/// Protobuf from text: "1=7" is a varint, "2'text'" bytes, and "3{...}" a message.
static inline struct sonde_buffer encoded(const char *text)
{
	struct sonde_buffer out = { 0 };
	size_t open[8] = { 0 }, depth = 0;
	for (char *at = (char *)text; *(at += strspn(at, " "));) {
		uint32_t number = (uint32_t)strtoul(at, &at, 10);
		char kind = *at++;
		if (kind == '=') {
			sonde_proto_add_varint(&out, number, strtoull(at, &at, 0));
		} else if (kind == '{') {
			open[depth++] = sonde_proto_begin(&out, number);
		} else if (kind == '}' && depth > 0) {
			sonde_proto_end(&out, open[--depth]);
		} else {
			sonde_proto_add_bytes(&out, number, at, strcspn(at, "'"));
			at += strcspn(at, "'") + 1;
		}
	}
	return out;
}

static inline struct sonde_error *read_encoded(const char *text, struct sonde_profile **ret)
{
	SONDE_SCOPED(sonde_buffer) file = encoded(text);
	return test_read_profile(file.data, file.size, NULL, ret);
}
