#include "analysis/filter.h"
#include "analysis/pattern.h"
#include "base/clock.h"
#include "support/sketch.h"
#include "support/test.h"

#define WORDS(...) \
	{ \
		(const char *[]){ __VA_ARGS__ }, SONDE_COUNT(((const char *[]){ __VA_ARGS__ })) \
	}
#define FILTER(...) (&(struct sonde_filter){ __VA_ARGS__ })

static const char sketch[] = "thread 10 server 10 main\n"
			     "1 at 100 main@app;^parse@app#3;malloc@/lib/libc.so\n"
			     "thread 10 server 11 worker-1\n"
			     "2 at 200 work@app;malloc@/lib/libc.so\n"
			     "thread 20 client 20 worker-2\n"
			     "3 at 300 [truncated];send@/lib/libc.so\n";

static void assert_leaves(const struct sonde_filter *filter, const char *expected)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch(sketch);
	assert_ok(sonde_filter_apply(filter, (struct sonde_notices){ 0 }, &profile));
	SONDE_AUTO_FREE char *rows = test_sketch_of(profile);
	assert_string_equal(rows, expected);
}

static void assert_refused(const struct sonde_filter *filter, const char *message)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch(sketch);
	assert_fails(sonde_filter_apply(filter, (struct sonde_notices){ 0 }, &profile), message);
	assert_int_equal(sonde_profile_row_count(profile), 3);
}

TEST(only_the_star_is_special_in_patterns)
{
	assert_true(sonde_pattern_matches("vector<int>::operator[]", "vector<int>::operator[]"));
	assert_true(sonde_pattern_matches("*::push_*", "a::b::push_back"));
	assert_true(sonde_pattern_matches("a*ab**", "aaab"));
	assert_false(sonde_pattern_matches("a.?", "abc"));
	assert_false(sonde_pattern_matches("alloc", "malloc"));
	assert_false(sonde_pattern_matches("*a", "ab"));
}

TEST(no_filter_makes_no_copy)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch(sketch);
	const struct sonde_profile *before = profile;
	assert_ok(sonde_filter_apply(FILTER(0), (struct sonde_notices){ 0 }, &profile));
	assert_ptr_equal(profile, before);
}

TEST(values_of_one_kind_add_up_and_kinds_narrow_each_other)
{
	assert_leaves(FILTER(.threads = WORDS("10", "*-2")),
		      "1 main;^parse;malloc\n3 [truncated];send\n");
	assert_leaves(FILTER(.threads = WORDS("worker-*"), .processes = WORDS("server")),
		      "2 work;malloc\n");
	assert_leaves(FILTER(.pids = { (int64_t[]){ 20 }, 1 }), "3 [truncated];send\n");
}

TEST(times_count_from_the_start_and_leave_out_their_end)
{
	assert_leaves(
		FILTER(.from_ns = 100 * SONDE_MILLISECOND, .until_ns = 200 * SONDE_MILLISECOND),
		"2 work;malloc\n");
	assert_leaves(FILTER(.from_ns = 200 * SONDE_MILLISECOND), "3 [truncated];send\n");
	assert_refused(FILTER(.from_ns = SONDE_SECOND), "it lasts 200 ms");
	SONDE_AUTO(sonde_profile) timeless = test_sketch("1 main");
	assert_fails(
		sonde_filter_apply(FILTER(.until_ns = 1), (struct sonde_notices){ 0 }, &timeless),
		"no times");
}

TEST(focus_sees_inlined_frames_and_what_they_are_inlined_into)
{
	assert_leaves(FILTER(.focus = WORDS("parse")), "1 main;^parse;malloc\n");
	assert_leaves(FILTER(.focus = WORDS("main")), "1 main;^parse;malloc\n");
	assert_leaves(FILTER(.focus = WORDS("file:parse.c"), .hide = WORDS("parse")),
		      "1 main;malloc\n");
}

TEST(hiding_gives_time_to_callers_and_keeps_cut_stacks_cut)
{
	assert_leaves(FILTER(.hide = WORDS("module:libc.so", "main")),
		      "1 parse\n2 work\n3 [truncated]\n");
	assert_leaves(FILTER(.hide = WORDS("*")), "1\n2\n3 [truncated]\n");
}

TEST(a_namespace_called_module_is_no_prefix)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch("1 module::load");
	assert_true(sonde_mark_frames(profile, "module::load", (bool[2]){ 0 }));
}

TEST(a_filter_that_matches_nothing_lists_what_there_is)
{
	assert_refused(FILTER(.threads = WORDS("main", "x")),
		       "no thread matches 'x'\nThe busiest are:\n  worker-2 (20)\n  worker-1 (11)");
	assert_refused(FILTER(.pids = { (int64_t[]){ 11 }, 1 }), "server (10)");
	assert_refused(FILTER(.focus = WORDS("ALLOC")), "Similar names:\n  malloc");
	assert_refused(FILTER(.focus = WORDS("module:x")), "The hottest are:\n  libc.so\n  app");
	assert_refused(FILTER(.focus = WORDS("send"), .threads = WORDS("main")),
		       "no sample passes the filters (thread main, focus send)");
}

TEST_MAIN(cmocka_unit_test(only_the_star_is_special_in_patterns),
	  cmocka_unit_test(no_filter_makes_no_copy),
	  cmocka_unit_test(values_of_one_kind_add_up_and_kinds_narrow_each_other),
	  cmocka_unit_test(times_count_from_the_start_and_leave_out_their_end),
	  cmocka_unit_test(focus_sees_inlined_frames_and_what_they_are_inlined_into),
	  cmocka_unit_test(hiding_gives_time_to_callers_and_keeps_cut_stacks_cut),
	  cmocka_unit_test(a_namespace_called_module_is_no_prefix),
	  cmocka_unit_test(a_filter_that_matches_nothing_lists_what_there_is))
