// The format table and the writers. tests/judges holds their output up to the real consumers.
#include "io/proto.h"
#include "profile/builder.h"
#include "profile/samples.h"
#include "support/random_profile.h"
#include "support/round_trip.h"
#include "support/scratch.h"
#include "support/test.h"

static struct sonde_profile *small_profile(void)
{
	struct sonde_profile *profile = sonde_profile_create();
	uint32_t process = sonde_profile_add_process(profile, 7);
	uint32_t named = sonde_profile_add_thread(profile, process, 7);
	uint32_t nameless = sonde_profile_add_thread(profile, process, 8);
	profile->threads.items[named].name = sonde_profile_string(profile, "a;b\nc");
	test_add_sample(profile, named, "main;zip", 1);
	test_add_sample(profile, named, "main;+parse;read", 2);
	test_add_sample(profile, named, "main;parse;read", 3);
	test_add_sample(profile, nameless, "main;zip", 4);
	test_add_sample(profile, nameless, "main", 5);
	test_add_sample(profile, nameless, "main;never", 0);
	test_add_sample(profile, nameless, "", 6);
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

static int64_t total_of(const struct sonde_profile *profile, int metric)
{
	int64_t total = 0;
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));)
		total += sonde_sample_value(sample, metric);
	return total;
}

TEST(endings_choose_formats)
{
	static const char *const pairs[][2] = {
		{ "a.sonde", "sonde" }, { "a.json.gz", "firefox" },  { "A.JSON", "firefox" },
		{ "a.pb.gz", "pprof" }, { "a.json.pprof", "pprof" }, { "a.folded.gz", "folded" },
	};
	for (size_t i = 0; i < SONDE_COUNT(pairs); i++)
		assert_ptr_equal(sonde_format_for_path(pairs[i][0]),
				 sonde_format_named(pairs[i][1]));
	assert_null(sonde_format_for_path("a.gz"));
	assert_null(sonde_format_named("none"));
}

TEST(unreadable_files_say_what_they_are)
{
	struct sonde_read_options options = { 0 };
	struct sonde_profile *profile;
	assert_fails(test_read_profile("", 0, NULL, &profile), "memory: it is empty");
	assert_fails(test_read_profile("\177ELF", 4, NULL, &profile), "seems to be a program");
	assert_fails(test_read_profile(" {\"a\":1}", 8, NULL, &profile), "seems to be JSON");
	assert_fails(sonde_read_profile(test_path("absent"), &options, &profile),
		     "absent: cannot open: No such file");
	assert_fails(sonde_read_profile(test_path("."), &options, &profile), "Is a directory");
}

TEST(folded_lines_are_merged_and_sorted)
{
	SONDE_AUTO(sonde_profile) profile = small_profile();
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	struct sonde_write_options options = { .notices = test_notices(&notices) };
	SONDE_SCOPED(sonde_buffer) plain = test_write_profile(profile, "folded", options);
	assert_string_equal(sonde_buffer_text(&plain),
			    "[no stack] 6\nmain 5\nmain;parse;read 5\nmain;zip 5\n");
	options.thread_prefix = true;
	SONDE_SCOPED(sonde_buffer) prefixed = test_write_profile(profile, "folded", options);
	assert_string_equal(sonde_buffer_text(&prefixed),
			    "a:b c;main;parse;read 5\na:b c;main;zip 1\nthread 8;[no stack] 6\n"
			    "thread 8;main 5\nthread 8;main;zip 4\n");
	assert_string_equal(sonde_buffer_text(&notices), "the folded format leaves out: threads\n");
}

TEST(folded_keeps_the_total_whatever_the_names)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		SONDE_AUTO(sonde_profile) profile = test_random_profile(seed, 300);
		SONDE_SCOPED(sonde_buffer)
		text = test_write_profile(profile, "folded", (struct sonde_write_options){ 1 });
		int64_t total = 0;
		sonde_buffer_text(&text);
		for (char *line = strtok((char *)text.data, "\r\n"); line;
		     line = strtok(NULL, "\r\n")) {
			assert_non_null(strrchr(line, ' '));
			total += strtol(strrchr(line, ' '), NULL, 10);
		}
		assert_int_equal(total, total_of(profile, 1));
	}
}

TEST(pprof_keeps_the_total_of_every_metric)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		SONDE_AUTO(sonde_profile) profile = test_random_profile(seed, 300);
		SONDE_SCOPED(sonde_buffer)
		file = test_write_profile(profile, "pprof", (struct sonde_write_options){ 0 });
		uint64_t totals[SONDE_MAX_METRICS] = { 0 }, value;
		struct sonde_cursor in = sonde_cursor_over(file.data, file.size);
		for (struct sonde_proto_field field, part; sonde_proto_next(&in, &field);)
			while (field.number == 2 && sonde_proto_next(&field.bytes, &part))
				for (int i = 0;
				     part.number == 2 && sonde_proto_next_varint(&part, &value);
				     i++)
					totals[i] += value;
		assert_false(in.failed);
		for (int metric = 0; metric < SONDE_MAX_METRICS; metric++)
			assert_int_equal(totals[metric], total_of(profile, metric));
	}
}

TEST(pprof_is_compressed_unless_its_name_ends_in_pb)
{
	SONDE_AUTO(sonde_profile) profile = small_profile();
	const char *names[] = { "a.pb", "a.pprof", "a.pb.gz" };
	for (size_t i = 0; i < SONDE_COUNT(names); i++)
		assert_ok(sonde_write_profile(profile, sonde_format_named("pprof"),
					      &(struct sonde_write_options){ 0 },
					      test_path(names[i])));
	test_run("gzip -d < a.pprof | cmp - a.pb && gzip -d < a.pb.gz | cmp - a.pb");
}

TEST(firefox_files_are_consistent_whatever_the_profile)
{
	for (uint64_t seed = 0; seed < 12; seed++) {
		SONDE_AUTO(sonde_profile)
		profile = seed == 0   ? sonde_profile_create()
			  : seed == 1 ? small_profile()
				      : test_random_profile(seed, seed * 30);
		SONDE_AUTO_FREE char *name =
			sonde_format("%d-of-%d.json", (int)seed, (int)total_of(profile, 0));
		assert_ok(sonde_write_profile(profile, sonde_format_named("firefox"),
					      &(struct sonde_write_options){ 0 }, test_path(name)));
	}
	test_run("python3 \"$SONDE_TEST_SOURCES/formats/check_firefox.py\" *-of-*.json");
}

TEST(firefox_libraries_have_breakpad_ids_and_relative_addresses)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	struct sonde_module module = { .base = 0x400000,
				       .path = sonde_profile_string(profile, "/app") };
	module.build_id = sonde_profile_string(profile, "00112233445566778899aabbccddeeff01234567");
	struct sonde_location location = { 0x401000, sonde_profile_module(profile, module) };
	sonde_profile_stack(profile, 0, sonde_profile_location(profile, location));
	assert_ok(sonde_profile_finish(profile));
	SONDE_SCOPED(sonde_buffer)
	file = test_write_profile(profile, "firefox", (struct sonde_write_options){ 0 });
	assert_contains(sonde_buffer_text(&file), "\"33221100554477668899AABBCCDDEEFF0\"");
	assert_contains(sonde_buffer_text(&file), "\"address\":[4096]");
}

TEST_MAIN(cmocka_unit_test(endings_choose_formats),
	  cmocka_unit_test(unreadable_files_say_what_they_are),
	  cmocka_unit_test(folded_lines_are_merged_and_sorted),
	  cmocka_unit_test(folded_keeps_the_total_whatever_the_names),
	  cmocka_unit_test(pprof_keeps_the_total_of_every_metric),
	  cmocka_unit_test(pprof_is_compressed_unless_its_name_ends_in_pb),
	  cmocka_unit_test(firefox_files_are_consistent_whatever_the_profile),
	  cmocka_unit_test(firefox_libraries_have_breakpad_ids_and_relative_addresses))
