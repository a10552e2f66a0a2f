#include "exchange.h"
#include "profile/markers.h"

/// Single quotes stand for double ones.
static struct sonde_error *read_json(const char *text, struct sonde_profile **ret)
{
	SONDE_AUTO_FREE char *json = sonde_strdup(text);
	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	return test_read_profile(json, strlen(json), NULL, ret);
}

TEST(gecko_children_have_their_own_libraries_and_clock)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_ok(read_json(
		"{'processes':[{'threads':[{'pid':7,'tid':8,"
		"'samples':{'data':[[2,1.5],[1,2]],'schema':{'stack':0,'time':1}},"
		"'markers':{'schema':{'name':0,'startTime':1,'endTime':2,'phase':3},"
		"'data':[[3,1,0,2],[3,0,4,3]]},"
		"'stackTable':{'schema':{'prefix':0,'frame':1},'data':[[null,0],[0,1],[1,2]]},"
		"'frameTable':{'schema':{'location':0},'data':[[0],[1],[2]]},"
		"'stringTable':['run (a.js:3:4)[1]','0x1040','f(int) (in z.so) + 4','Paint']}],"
		"'libs':[{'start':4096,'end':8192,'offset':256,'name':'z.so'}],"
		"'meta':{'startTime':1010}}],'meta':{'version':34,'startTime':1000}}",
		&profile));
	assert_rows(profile, "1 run;z.so+0x13f;f(int)\n1 run;z.so+0x140\n");
	assert_int_equal(profile->threads.items[1].tid, 8);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	assert_int_equal(sonde_samples_next(&samples)->time_ns, 11500000);
	SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(profile, 1);
	const struct sonde_marker *marker = sonde_markers_next(&markers);
	assert_int_equal(marker->start_ns, 11000000);
	assert_int_equal(marker->end_ns, 14000000);
}

#define PROCESSED(stacks) \
	"{'threads':[{'samples':{'stack':[1],'timeDeltas':[2],'weight':[5]}}],'shared':{" \
	"'stringArray':['a','b'],'funcTable':{'name':[0,1],'flags':[0,0]}," \
	"'frameTable':{'func':[0,1],'flags':[0,1]},'stackTable':{" stacks "}}}"

TEST(new_tables_are_read_and_checked)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_fails(read_json(PROCESSED("'frame':[0,1],'prefix':[1,0]"), &profile),
		     "prefix of stack 0");
	assert_fails(read_json(PROCESSED("'frame':[0,9]"), &profile), "frame 9 does not exist");
	assert_fails(read_json(PROCESSED("'frame':[0]"), &profile), "stack 1 does not exist");
	assert_ok(read_json(PROCESSED("'frame':[0,1],'prefixOffset':[0,1]"), &profile));
	assert_rows(profile, "5 a;^b\n");
}

TEST(deep_nesting_is_refused)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	for (int i = 0; i < 100000; i++)
		sonde_buffer_add_text(&text, "{'meta':{'stackwalk':1},'processes':[");
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_fails(read_json(sonde_buffer_text(&text), &profile), "nested over 16 deep");
}

TEST(random_profiles_keep_stacks_and_markers)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		SONDE_AUTO(sonde_profile) profile = valid_random_profile(seed, 200);
		SONDE_AUTO(sonde_profile) copy = read_back(profile, "firefox");
		assert_same_profile(copy, profile, 0);
		assert_int_equal(sonde_profile_marker_count(copy),
				 sonde_profile_marker_count(profile));
		assert_int_equal(copy->counters.items[0].points.count,
				 profile->counters.items[0].points.count);
		SONDE_AUTO(sonde_profile) again = read_back(copy, "firefox");
		assert_same_profile(again, copy, TEST_THREADS | TEST_SOURCE);
	}
}

TEST(damage_is_survived)
{
	assert_survives_damage("firefox");
}

TEST_MAIN(cmocka_unit_test(gecko_children_have_their_own_libraries_and_clock),
	  cmocka_unit_test(new_tables_are_read_and_checked),
	  cmocka_unit_test(deep_nesting_is_refused),
	  cmocka_unit_test(random_profiles_keep_stacks_and_markers),
	  cmocka_unit_test(damage_is_survived))
