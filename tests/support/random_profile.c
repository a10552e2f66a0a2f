#include "random_profile.h"
#include "profile/builder.h"
#include "profile/markers.h"
#include "profile/samples.h"
#include "test.h"

struct maker {
	struct sonde_profile *profile;
	uint64_t *seed;
};

static uint32_t below(struct maker maker, size_t limit)
{
	return (uint32_t)(test_random(maker.seed) % limit);
}

static uint32_t any_name(struct maker maker)
{
	static const char *const stems[] = {
		"main",		  "std::vector<int>::push_back",
		"a;b c",	  "line\nbreak\r",
		"\"quoted\\",	  "</script>",
		"\xff\xc0 bytes", "caf\xc3\xa9 \xf0\x9f\x94\xa5",
		"\x1b[31m",	  "type",
	};
	const char *stem = stems[below(maker, SONDE_COUNT(stems))];
	SONDE_AUTO_FREE char *name = sonde_format("%s%u", stem, below(maker, 30));
	return sonde_profile_string(maker.profile, below(maker, 8) ? name : stem);
}

static uint32_t name_or_none(struct maker maker)
{
	return below(maker, 3) ? any_name(maker) : 0;
}

static int64_t any_time(struct maker maker)
{
	return INT64_C(5000000000000) + below(maker, 2000000000);
}

static void add_module(struct maker maker)
{
	SONDE_AUTO_FREE char *build_id =
		sonde_format("%016llx", (unsigned long long)test_random(maker.seed));
	struct sonde_module module = { .code_start = 0x401000, .code_size = 1 << 20 };
	module.path = any_name(maker);
	module.build_id = sonde_profile_string(maker.profile, build_id);
	module.base = below(maker, 2) ? 0x400000 : 0;
	module.code_file_offset = 0x1000 * below(maker, 4);
	module.flags = (1U << below(maker, 8)) & 7;
	sonde_profile_module(maker.profile, module);
}

static void add_code(struct maker maker)
{
	struct sonde_profile *profile = maker.profile;
	struct sonde_function function = { .name = any_name(maker) };
	function.system_name = name_or_none(maker);
	function.module = below(maker, profile->modules.count);
	function.file = name_or_none(maker);
	function.line = below(maker, 500);
	function.column = below(maker, 3);
	function.flags = below(maker, 3);
	sonde_profile_function(profile, function);

	struct sonde_frame frame = { .function = 1 + below(maker, profile->functions.count - 1) };
	frame.inlined_into = below(maker, 3) ? 0 : below(maker, profile->frames.count);
	frame.file = name_or_none(maker);
	frame.line = below(maker, 5000);
	frame.column = below(maker, 80);
	frame.category = name_or_none(maker);
	uint32_t frame_id = sonde_profile_frame(profile, frame);

	struct sonde_location location = { .module = below(maker, profile->modules.count) };
	location.address =
		below(maker, 8) ? 0x401000 + below(maker, 1 << 20) : test_random(maker.seed);
	location.generation = below(maker, 2);
	uint32_t id = sonde_profile_location(profile, location);
	// Names come at once, late, again or never.
	profile->names.items[below(maker, 4) ? id : 1 + below(maker, id)] = frame_id;
}

static void add_stack(struct maker maker)
{
	struct sonde_profile *profile = maker.profile;
	uint32_t stack = below(maker, profile->stacks.count);
	for (uint32_t depth = below(maker, 3) + 1; depth > 0; depth--)
		stack = sonde_profile_stack(profile, stack,
					    1 + below(maker, profile->locations.count - 1));
}

static void add_label(struct maker maker)
{
	struct sonde_label label = { .next = below(maker, maker.profile->labels.count) };
	label.key = any_name(maker);
	label.text = name_or_none(maker);
	if (!label.text) {
		label.number = (int64_t)test_random(maker.seed);
		label.unit = name_or_none(maker);
	}
	sonde_profile_label(maker.profile, label);
}

static void add_thread(struct maker maker)
{
	struct sonde_profile *profile = maker.profile;
	// So few numbers that some are reused.
	if (below(maker, 2))
		sonde_profile_add_process(profile, 100 + below(maker, 4));
	uint32_t process = below(maker, profile->processes.count);
	uint32_t id = sonde_profile_add_thread(profile, process, 100 + below(maker, 8));
	profile->threads.items[id].start_ns = below(maker, 2) ? any_time(maker) : SONDE_NO_TIME;
	profile->processes.items[process].name = name_or_none(maker);
	profile->processes.items[process].end_ns = any_time(maker);
	struct sonde_thread *changed = &profile->threads.items[1 + below(maker, id)];
	changed->name = name_or_none(maker);
	changed->end_ns = any_time(maker);
}

static void add_sample(struct maker maker, struct sonde_sample *sample)
{
	struct sonde_profile *profile = maker.profile;
	sample->time_ns = below(maker, 20) ? any_time(maker) : SONDE_NO_TIME;
	sample->stack = below(maker, profile->stacks.count);
	// Real samples share most fields with the one before.
	if (below(maker, 3) == 0) {
		sample->thread = below(maker, profile->threads.count);
		sample->labels = below(maker, profile->labels.count);
		sample->unwind_error = name_or_none(maker);
		sample->cpu = (int32_t)below(maker, 300) - 1;
		sample->cpu_mode = below(maker, SONDE_CPU_MODE_COUNT);
		sample->metrics = 0;
		for (int metric = 0; metric < (int)profile->metrics.count; metric++)
			if (below(maker, 5))
				sonde_sample_set(sample, metric, 1 + below(maker, 3));
	}
	sonde_profile_add_sample(profile, sample);
}

static void add_marker(struct maker maker)
{
	struct sonde_field fields[3];
	struct sonde_marker marker = { .start_ns = any_time(maker), .fields = fields };
	marker.end_ns = below(maker, 2) ? marker.start_ns + below(maker, 1000000) : SONDE_NO_TIME;
	marker.thread = below(maker, maker.profile->threads.count);
	marker.name = any_name(maker);
	marker.category = name_or_none(maker);
	marker.stack = below(maker, maker.profile->stacks.count);
	marker.field_count = below(maker, SONDE_COUNT(fields) + 1);
	for (size_t i = 0; i < marker.field_count; i++) {
		fields[i] = (struct sonde_field){ .key = any_name(maker) };
		fields[i].type = below(maker, 3);
		if (fields[i].type == SONDE_FIELD_TEXT)
			fields[i].text =
				sonde_strings_get(&maker.profile->strings, name_or_none(maker));
		else if (fields[i].type == SONDE_FIELD_INTEGER)
			fields[i].integer = (int64_t)test_random(maker.seed);
		else
			fields[i].real = below(maker, 1000) / -7.0;
	}
	sonde_profile_add_marker(maker.profile, &marker);
}

static void change_summary(struct maker maker)
{
	struct sonde_profile *profile = maker.profile;
	sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
	sonde_profile_metric(profile, SONDE_METRIC_CPU, SONDE_UNIT_NANOSECONDS);
	if (below(maker, 2))
		sonde_profile_metric(profile, "allocated", SONDE_UNIT_BYTES);
	profile->default_metric = below(maker, profile->metrics.count);
	profile->interval_ns = 1 + below(maker, 2000000);
	profile->unix_offset_ns = INT64_C(1700000000000000000) + below(maker, 1000);
	profile->modules.items[1 + below(maker, profile->modules.count - 1)].problem =
		name_or_none(maker);
	int64_t *loss =
		sonde_profile_loss(profile, below(maker, SONDE_LOSS_KIND_COUNT), "ring_full");
	*loss += below(maker, 1000);
	const char *key = below(maker, 2) ? SONDE_FACT_COMMAND : SONDE_FACT_OS;
	sonde_profile_set_fact(profile, key, sonde_profile_text(profile, any_name(maker)));

	if (profile->counters.count == 0)
		sonde_profile_add_counter(profile, below(maker, profile->processes.count), "memory",
					  SONDE_UNIT_BYTES);
	struct sonde_counter_point point = { profile->end_ns, below(maker, 1000000) / 3.0 };
	sonde_vector_push(&profile->counters.items[0].points, point);
}

void test_grow_profile(struct sonde_profile *profile, uint64_t *seed, size_t size)
{
	struct maker maker = { profile, seed };
	for (size_t i = 0; i <= SONDE_MIN(size / 20, 5); i++) {
		add_module(maker);
		add_label(maker);
		add_thread(maker);
	}
	for (size_t i = 0; i <= size / 4; i++) {
		add_code(maker);
		add_stack(maker);
	}
	for (size_t i = 0; i <= size / 10; i++)
		add_marker(maker);
	change_summary(maker);
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	for (size_t i = 0; i < size; i++)
		add_sample(maker, &sample);
}

struct sonde_profile *test_random_profile(uint64_t seed, size_t size)
{
	struct sonde_profile *profile = sonde_profile_create();
	test_grow_profile(profile, &seed, size / 2);
	test_grow_profile(profile, &seed, size - size / 2);
	assert_ok(sonde_profile_finish(profile));
	return profile;
}

uint32_t test_stack(struct sonde_profile *profile, const char *frames)
{
	uint32_t stack = 0, frame = 0;
	for (const char *at = frames; *at;) {
		bool is_inlined = *at == '+';
		at += is_inlined;
		size_t size = strcspn(at, ";");
		struct sonde_function function = { sonde_profile_bytes(profile, at, size) };
		frame = sonde_profile_frame(
			profile, (struct sonde_frame){ sonde_profile_function(profile, function),
						       is_inlined ? frame : 0 });
		at += size + (at[size] == ';');
		if (*at != '+')
			stack = sonde_profile_stack(
				profile, stack, sonde_profile_named_location(profile, frame, 0));
	}
	return stack;
}

void test_add_sample(struct sonde_profile *profile, uint32_t thread, const char *frames,
		     int64_t count)
{
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	sample.thread = thread;
	sample.stack = test_stack(profile, frames);
	sonde_sample_set(&sample,
			 sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT),
			 count);
	sonde_profile_add_sample(profile, &sample);
}
