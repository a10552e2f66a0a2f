#include "profile/builder.h"
#include "profile/markers.h"
#include "profile/samples.h"
#include "support/random_profile.h"
#include "support/round_trip.h"
#include "support/test.h"
#include <inttypes.h>

#define TEXT(string) sonde_profile_text(profile, string)
#define NODE(id, name, more) "{'id':" #id ",'callFrame':{'functionName':'" name "'}" more "}"
#define ROOT NODE(1, "(root)", "")
#define CHUNK(ts, nodes, samples, deltas) \
	"{'args':{'data':{'cpuProfile':{'nodes':[" nodes "],'samples':[" samples \
	"]},'timeDeltas':[" deltas "]}},'id':'0x1','name':'ProfileChunk','ph':'P','pid':1," \
	"'tid':9,'ts':" #ts "}"

/// Single quotes stand for double ones.
static struct sonde_buffer json_of(const char *text)
{
	struct sonde_buffer json = { 0 };
	for (; *text; text++)
		sonde_buffer_add_byte(&json, *text == '\'' ? '"' : (uint8_t)*text);
	return json;
}

static struct sonde_error *read_text(const char *text, struct sonde_buffer *notices,
				     struct sonde_profile **ret)
{
	SONDE_SCOPED(sonde_buffer) json = json_of(text);
	return test_read_profile(json.data, json.size, notices, ret);
}

/// A line for each sample, such as "2 @10+5 leaf<root": tid, then time and duration in µs.
static void assert_samples(const char *text, const char *expected, const char *notice)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	SONDE_SCOPED(sonde_buffer) lines = { 0 };
	assert_ok(read_text(text, notice ? &notices : NULL, &profile));
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));) {
		sonde_buffer_printf(&lines, "%" PRId64 " ",
				    profile->threads.items[sample->thread].tid);
		if (sample->time_ns != SONDE_NO_TIME)
			sonde_buffer_printf(&lines, "@%" PRId64 "+%" PRId64 " ",
					    sample->time_ns / 1000, sample->values[1] / 1000);
		for (uint32_t id = sample->stack; id; id = profile->stacks.items[id].parent) {
			uint32_t location = profile->stacks.items[id].location;
			sonde_buffer_printf(
				&lines, "%s%s", id == sample->stack ? "" : "<",
				TEXT(sonde_profile_function_at(profile, location)->name));
		}
		sonde_buffer_add_byte(&lines, '\n');
	}
	assert_string_equal(sonde_buffer_text(&lines), expected);
	assert_contains(sonde_buffer_text(&notices), notice ?: "");
}

// clang-format off
static const char cpuprofile[] =
	"{'nodes':[" NODE(9000000000000, "", "") "," NODE(1, "(root)", ",'children':[2]") ","
	NODE(2, "a", ",'hitCount':7,'children':[9000000000000]") "],"
	"'startTime':100,'endTime':140,'samples':[2,9000000000000,2],'timeDeltas':[10,-4,20]}";
static const char old_cpuprofile[] =
	"{'head':{'functionName':'(root)','id':1,'children':[{'functionName':'a','id':2,"
	"'children':[{'children':[],'functionName':'b','id':3}]}]},'startTime':1,'endTime':1.00005,"
	"'samples':[3,2],'timestamps':[1000010,1000030]}";
static const char unordered_trace[] =
	"[" CHUNK(200, NODE(3, "b", ",'parent':2") "," NODE(5, "c", ",'parent':4"), "3,5,6", "1,2,3")
	"," CHUNK(150, ROOT "," NODE(2, "a", ",'parent':1"), "2", "10") ","
	"{'name':'Profile','ph':'P','id':'0x1','pid':2,'tid':4,'ts':7},"
	"{'name':'Profile','ph':'P','id':'0x1','pid':1,'tid':3,'ts':101,"
	"'args':{'data':{'startTime':100}}},\n";
static const char frame_trace[] =
	"{'samples':[{'ts':'10','tid':'2','sf':'x'},{'ts':14,'tid':2,'sf':1,'weight':'1'}],"
	"'traceEvents':[],'stackFrames':{'x':{'name':'b','parent':'1'},'1':{'name':'a'}}}";
static const char marker_trace[] =
	"[" CHUNK(5, ROOT, "1", "1") ","
	"{'ph':'B','name':'outer','pid':1,'tid':9,'ts':10,'args':{'a':{'b':'x'},'n':1}},"
	"{'ph':'X','name':'Profile','pid':1,'tid':9,'ts':11.5,'dur':2,'args':{'l':[1,2],'r':0.5}},"
	"{'ph':'E','pid':1,'tid':9,'ts':20,'args':{'n':2,'ok':true,'no':null}},"
	"{'ph':'e','name':'load','cat':'c','id2':{'local':'0x1'},'pid':1,'tid':8,'ts':31},"
	"{'ph':'b','name':'load','cat':'c','id2':{'local':'0x1'},'pid':1,'tid':9,'ts':30},"
	"{'ph':'S','name':'old','id':4,'pid':1,'tid':9,'ts':40},"
	"{'ph':'F','name':'old','id':4,'pid':1,'tid':9,'ts':42},"
	"{'ph':'B','name':'open','pid':1,'tid':9,'ts':45},"
	"{'ph':'R','name':'mark','pid':1,'tid':9,'ts':50},{'ph':'?','ts':1},"
	"{'ph':'C','name':'heap','pid':1,'ts':9,'args':{'used':5}},"
	"{'ph':'C','name':'heap','pid':1,'ts':8,'args':{'used':4}}]";
// clang-format on

TEST(negative_deltas_reorder_samples_without_shifting_them)
{
	assert_samples(cpuprofile, "-1 @106+4 (anonymous)<a\n-1 @110+16 a\n-1 @126+14 a\n", NULL);
}

TEST(old_layout_has_seconds_and_timestamps)
{
	assert_samples(old_cpuprofile, "-1 @1000010+20 b<a\n-1 @1000030+20 a\n", NULL);
}

TEST(samples_without_deltas_are_kept)
{
	assert_samples("{'nodes':[" NODE(1, "a", "") "],'samples':[1,1],'timeDeltas':[3]}",
		       "-1 a\n-1 @3+0 a\n", "no time for 1 of");
	assert_samples("{'nodes':[" NODE(1, "a", ",'hitCount':4") "],'sam", "-1 a\n", "cut off");
}

TEST(chunks_join_in_time_order_and_absent_nodes_truncate)
{
	assert_samples(unordered_trace,
		       "3 @110+1 a\n3 @111+2 b<a\n3 @113+3 c<[truncated]\n3 @116+0 [truncated]\n",
		       NULL);
}

TEST(chunk_without_a_profile_ends_when_it_was_written)
{
	assert_samples("[" CHUNK(50, NODE(1, "a", ""), "1,1", "3,4") "]", "9 @46+4 a\n9 @50+0 a\n",
		       NULL);
}

TEST(the_other_two_layouts_are_read)
{
	assert_samples(frame_trace, "2 @10+4 b<a\n2 @14+0 a\n", NULL);
	SONDE_AUTO_FREE char *whole = sonde_format(
		"[{'ph':'I','name':'CpuProfile','pid':1,'tid':2,'args':{'data':{'cpuProfile':%s}}}]",
		cpuprofile);
	assert_samples(whole, "2 @106+4 (anonymous)<a\n2 @110+16 a\n2 @126+14 a\n", NULL);
}

TEST(events_become_markers_and_counters)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_ok(read_text(marker_trace, NULL, &profile));
	SONDE_SCOPED(sonde_buffer)
	out = test_write_profile(profile, "chrome-trace", (struct sonde_write_options){ 0 });
	static const char *const parts[] = {
		"'outer','ts':10,'dur':10,'args':{'a.b':'x','n':2,'ok':'true'}}",
		"'Profile','ts':11.5,'dur':2,'args':{'l':'[1,2]','r':0.5}}",
		"'tid':9,'cat':'c','name':'load','ts':30,'dur':1,",
		"'old','ts':40,'dur':2,",
		"'open','ts':45,'dur':5,",
		"'mark','ts':50,'s':'t'",
		"'heap used','ts':8,'args':{'value':4}},",
	};
	for (size_t i = 0; i < SONDE_COUNT(parts); i++) {
		SONDE_SCOPED(sonde_buffer) part = json_of(parts[i]);
		assert_contains(sonde_buffer_text(&out), sonde_buffer_text(&part));
	}
	assert_int_equal(sonde_profile_marker_count(profile), 6);
	assert_int_equal(profile->losses.items[0].amount, 1);
}

TEST(bad_files_say_what_is_wrong)
{
	struct sonde_profile *profile = NULL;
	assert_fails(read_text("{'nodes':[" NODE(1, "a", ",'parent':2") "," NODE(
				       2, "b", ",'parent':1") "]}",
			       NULL, &profile),
		     "cycle");
	assert_fails(read_text("[{'ph':'X','ts':1}]", NULL, &profile), "v8.cpu_profiler");
	assert_fails(read_text("{'head':{'callFrame':{},'selfSize':0}}", NULL, &profile), "heap");
	assert_fails(read_text("[{'ph':'X' 'ts':1}]", NULL, &profile), "byte 11: bad JSON");
}

TEST(deep_trees_need_no_recursion)
{
	enum { DEPTH = 100000 };
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	sonde_buffer_add_text(&text, "{'samples':[100000],'timestamps':[1],'head':");
	for (int id = 1; id <= DEPTH; id++)
		sonde_buffer_printf(&text, "{'functionName':'f','id':%d,'children':[", id);
	for (int id = 1; id <= DEPTH; id++)
		sonde_buffer_add_text(&text, "]}");
	sonde_buffer_add_text(&text, "}");
	SONDE_AUTO(sonde_profile) profile = NULL;
	assert_ok(read_text(sonde_buffer_text(&text), NULL, &profile));
	assert_int_equal(profile->stacks.count, DEPTH + 1);
	SONDE_SCOPED(sonde_buffer)
	out = test_write_profile(profile, "cpuprofile", (struct sonde_write_options){ 0 });
	assert_contains(sonde_buffer_text(&out), "\"samples\":[100001]");
}

static uint32_t any_stack(struct sonde_profile *profile, uint64_t *seed)
{
	static const char *const names[] = { "a", "\"b\\\n", "</script>", "(anonymous)", "größe" };
	uint32_t stack = 0;
	for (uint64_t depth = test_random(seed) % 4; depth > 0; depth--) {
		struct sonde_function function = {
			.name = sonde_profile_string(profile, names[test_random(seed) % 5]),
			.file = sonde_profile_string(profile, test_random(seed) % 2 ? "a.js" : ""),
			.line = test_random(seed) % 3,
			.column = test_random(seed) % 2,
		};
		struct sonde_frame frame = {
			.function = sonde_profile_function(profile, function),
			.file = function.file,
			.category = sonde_profile_string(profile, SONDE_CATEGORY_JAVASCRIPT),
		};
		uint32_t id = sonde_profile_frame(profile, frame);
		stack = sonde_profile_stack(profile, stack,
					    sonde_profile_named_location(profile, id, 0));
	}
	return stack;
}

static void add_marker(struct sonde_profile *profile, uint32_t thread, uint64_t *seed)
{
	struct sonde_field fields[] = {
		{ sonde_profile_string(profile, "t.x"), SONDE_FIELD_TEXT, .text = { "\"\n", 2 } },
		{ sonde_profile_string(profile, "i"), SONDE_FIELD_INTEGER,
		  .integer = (int64_t)test_random(seed) },
		{ sonde_profile_string(profile, "r"), SONDE_FIELD_REAL, .real = 0.375 },
	};
	struct sonde_marker marker = { .start_ns = (int64_t)(test_random(seed) % 100000),
				       .thread = thread,
				       .name = sonde_profile_string(profile, "Profile"),
				       .fields = fields,
				       .field_count = test_random(seed) % 4 };
	int64_t length = (int64_t)(test_random(seed) % 50000);
	marker.end_ns = length % 3 ? marker.start_ns + length : SONDE_NO_TIME;
	sonde_profile_add_marker(profile, &marker);
}

/// It has all that the formats hold, pauses included, and nothing else.
static struct sonde_profile *random_v8_profile(uint64_t seed, int threads, int samples)
{
	struct sonde_profile *profile = sonde_profile_create();
	int count = sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
	int wall = sonde_profile_metric(profile, SONDE_METRIC_WALL, SONDE_UNIT_NANOSECONDS);
	for (int i = 0; i < threads; i++) {
		uint32_t process = sonde_profile_add_process(profile, 5 + i);
		struct sonde_sample sample = SONDE_BLANK_SAMPLE;
		sample.thread = sonde_profile_add_thread(profile, process, 7);
		profile->processes.items[process].name = sonde_profile_string(profile, "p\"");
		profile->threads.items[sample.thread].name = sonde_profile_string(profile, "t\\");
		sample.time_ns = INT64_C(1700000000000000000);
		for (int j = 0; j < samples; j++) {
			int64_t duration = (int64_t)(1 + test_random(&seed) % 2000) * 1000;
			sample.stack = any_stack(profile, &seed);
			sonde_sample_set(&sample, count, (int64_t)(1 + test_random(&seed) % 2));
			sonde_sample_set(&sample, wall, duration);
			sonde_profile_add_sample(profile, &sample);
			sample.time_ns += test_random(&seed) % 9 ? duration : duration * 100000;
			if (j < 30)
				add_marker(profile, sample.thread, &seed);
		}
		uint32_t counter = sonde_profile_add_counter(profile, process, "memory", "");
		sonde_vector_push(&profile->counters.items[counter].points,
				  (struct sonde_counter_point){ 1234, 2.5 });
	}
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

static void assert_survives(const struct sonde_profile *profile, const char *format,
			    unsigned aspects)
{
	SONDE_SCOPED(sonde_buffer)
	bytes = test_write_profile(profile, format, (struct sonde_write_options){ .thread = 1 });
	SONDE_AUTO(sonde_profile) copy = NULL;
	assert_ok(test_read_profile(bytes.data, bytes.size, NULL, &copy));
	assert_string_equal(copy->format, format);
	assert_same_profile(copy, profile, aspects);
}

TEST(random_profiles_survive_both_formats)
{
	unsigned aspects = TEST_TIMES | TEST_SOURCE | TEST_ALL_METRICS;
	for (uint64_t seed = 1; seed <= 6; seed++) {
		int samples = seed == 1 ? 12000 : 100;
		SONDE_AUTO(sonde_profile) one = random_v8_profile(seed, 1, samples);
		SONDE_AUTO(sonde_profile) many = random_v8_profile(seed, 3, samples);
		assert_survives(one, "cpuprofile", aspects);
		assert_survives(many, "chrome-trace",
				aspects | TEST_THREADS | TEST_MARKERS | TEST_COUNTERS);
	}
}

static int64_t total_of(const struct sonde_profile *profile)
{
	int64_t total = 0;
	int metric = sonde_profile_find_metric(profile, SONDE_METRIC_SAMPLES);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));)
		total += sonde_sample_value(sample, metric);
	return total;
}

/// The number of samples, or 0 if it is refused. Whatever is read can be written.
static int64_t count_samples(const void *bytes, size_t size)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	SONDE_SCOPED(sonde_buffer) notices = { 0 };
	SONDE_AUTO(sonde_error) error = test_read_profile(bytes, size, &notices, &profile);
	if (error)
		return 0;
	SONDE_SCOPED(sonde_buffer)
	out = test_write_profile(profile, "chrome-trace", (struct sonde_write_options){ 0 });
	assert_true(out.size > 0);
	return total_of(profile);
}

TEST(any_profile_keeps_its_samples_in_a_trace)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		SONDE_AUTO(sonde_profile) profile = test_random_profile(seed, 200);
		struct sonde_write_options options = {
			.metric = (uint32_t)sonde_profile_find_metric(profile, SONDE_METRIC_SAMPLES)
		};
		SONDE_SCOPED(sonde_buffer)
		out = test_write_profile(profile, "chrome-trace", options);
		assert_int_equal(count_samples(out.data, out.size), total_of(profile));
	}
}

TEST(longer_prefixes_of_a_trace_never_hold_fewer_samples)
{
	SONDE_AUTO(sonde_profile) profile = random_v8_profile(1, 2, 4);
	SONDE_SCOPED(sonde_buffer)
	file = test_write_profile(profile, "chrome-trace", (struct sonde_write_options){ 0 });
	int64_t last = 0;
	for (size_t size = 0; size < file.size; size++) {
		int64_t count = count_samples(file.data, size);
		assert_in_range(count, last, total_of(profile));
		last = count;
	}
	assert_int_equal(last, total_of(profile));
}

TEST(cuts_and_corruptions_are_survived)
{
	static const char bytes[] = "{}[]\",:-e.0199999 \\";
	const char *texts[] = { cpuprofile, old_cpuprofile, unordered_trace, frame_trace,
				marker_trace };
	uint64_t seed = 1;
	for (size_t i = 0; i < SONDE_COUNT(texts); i++) {
		SONDE_SCOPED(sonde_buffer) whole = json_of(texts[i]);
		for (size_t size = 0; size < whole.size; size++)
			assert_in_range(count_samples(whole.data, size), 0, 7);
		for (int round = 0; round < 1500; round++) {
			SONDE_SCOPED(sonde_buffer) file = json_of(texts[i]);
			for (int change = 0; change <= round % 3; change++)
				file.data[test_random(&seed) % file.size] =
					(uint8_t)bytes[test_random(&seed) % sizeof bytes];
			assert_in_range(count_samples(file.data, file.size), 0, 99);
		}
	}
}

TEST_MAIN(cmocka_unit_test(negative_deltas_reorder_samples_without_shifting_them),
	  cmocka_unit_test(old_layout_has_seconds_and_timestamps),
	  cmocka_unit_test(samples_without_deltas_are_kept),
	  cmocka_unit_test(chunks_join_in_time_order_and_absent_nodes_truncate),
	  cmocka_unit_test(chunk_without_a_profile_ends_when_it_was_written),
	  cmocka_unit_test(the_other_two_layouts_are_read),
	  cmocka_unit_test(events_become_markers_and_counters),
	  cmocka_unit_test(bad_files_say_what_is_wrong),
	  cmocka_unit_test(deep_trees_need_no_recursion),
	  cmocka_unit_test(random_profiles_survive_both_formats),
	  cmocka_unit_test(any_profile_keeps_its_samples_in_a_trace),
	  cmocka_unit_test(longer_prefixes_of_a_trace_never_hold_fewer_samples),
	  cmocka_unit_test(cuts_and_corruptions_are_survived))
