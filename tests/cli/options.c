#include "cli/options.h"
#include "support/test.h"

struct settings {
	bool is_quiet;
	int64_t rate, duration_ns;
	struct sonde_integers pids;
	struct sonde_words names;
};

#define FIELD(name) offsetof(struct settings, name)
#define LINE(...) ((char *[]){ __VA_ARGS__, NULL })

static const struct sonde_option options[] = {
	{ "quiet", 'q', SONDE_OPTION_FLAG, FIELD(is_quiet) },
	{ "rate", 'F', SONDE_OPTION_INTEGER, FIELD(rate), "HZ", .min = 1, .max = 5000 },
	{ "duration", 'd', SONDE_OPTION_DURATION, FIELD(duration_ns), "TIME", .min = 1 },
	{ "pid", 'p', SONDE_OPTION_INTEGERS, FIELD(pids), "PID" },
	{ "name", 0, SONDE_OPTION_TEXTS, FIELD(names), "NAME" },
	{ 0 },
};

static const struct sonde_command command = {
	.groups = { { "", options } },
	.defaults = &(const struct settings){ .rate = 999 },
	.settings_size = sizeof(struct settings),
};

TEST(a_value_may_be_given_in_any_usual_way)
{
	char **const lines[] = { LINE("--rate", "50"), LINE("--rate=50"),   LINE("-F50"),
				 LINE("-qF", "50"),    LINE("-F1", "-F50"), LINE("file", "-F50") };
	for (size_t i = 0; i < SONDE_COUNT(lines); i++) {
		SONDE_SCOPED(sonde_arguments) arguments = { 0 };
		assert_ok(sonde_parse_arguments(&command, lines[i], &arguments));
		assert_int_equal(((struct settings *)arguments.settings)->rate, 50);
	}
}

TEST(lists_grow_and_two_dashes_end_the_options)
{
	SONDE_SCOPED(sonde_arguments) arguments = { 0 };
	char **line = LINE("-p1,2", "--name=a,b", "-", "-p", "3", "--name", "c", "--", "-q");
	assert_ok(sonde_parse_arguments(&command, line, &arguments));
	const struct settings *settings = arguments.settings;
	assert_true(settings->pids.count == 3 && settings->pids.items[2] == 3);
	assert_true(settings->names.count == 2 && settings->rate == 999 && !settings->is_quiet);
	assert_string_equal(arguments.operands.items[0], "-");
	assert_string_equal(arguments.operands.items[1], "-q");
	assert_null(arguments.operands.items[2]);
}

TEST(a_launched_command_keeps_its_own_options)
{
	struct sonde_command launcher = command;
	launcher.stops_at_operand = true;
	SONDE_SCOPED(sonde_arguments) arguments = { 0 };
	assert_ok(sonde_parse_arguments(&launcher, LINE("-q", "ls", "--help", "--"), &arguments));
	assert_int_equal(arguments.operands.count, 3);
	assert_false(arguments.common.wants_help);
}

static void assert_refused(char *word, const char *message)
{
	SONDE_SCOPED(sonde_arguments) arguments = { 0 };
	assert_fails(sonde_parse_arguments(&command, LINE(word), &arguments), message);
}

TEST(mistakes_name_the_option_and_the_cause)
{
	assert_refused("--rate", "--rate needs a value: --rate HZ");
	assert_refused("--quiet=1", "--quiet takes no value");
	assert_refused("-F1k", "-F: '1k' is not a whole number");
	assert_refused("-F0", "0 is below 1");
	assert_refused("-F5001", "5001 is above 5000");
	assert_refused("-p99999999999999999999", "is above");
	assert_refused("-p1,", "'' is not a whole number");
	assert_refused("-d0", "0 is below 1 ns");
	assert_refused("--color=blue", "'blue' is not auto, always or never");
	assert_refused("--raet=1", "unknown option --raet; did you mean --rate?");
	assert_refused("--dur", "did you mean --duration?");
	assert_refused("-pid", "did you mean --pid?");
}

TEST_MAIN(cmocka_unit_test(a_value_may_be_given_in_any_usual_way),
	  cmocka_unit_test(lists_grow_and_two_dashes_end_the_options),
	  cmocka_unit_test(a_launched_command_keeps_its_own_options),
	  cmocka_unit_test(mistakes_name_the_option_and_the_cause))
