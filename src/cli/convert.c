#include "base/buffer.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/progress.h"
#include "formats/format.h"

struct settings {
	const char *output, *format;
	bool thread_prefix;
	struct sonde_input_settings input;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct sonde_option output_options[] = {
	{ "output", 'o', SONDE_OPTION_TEXT, FIELD(output), "FILE",
	  "the file to write; - is standard output" },
	{ "to", 0, SONDE_OPTION_TEXT, FIELD(format), "FORMAT",
	  "its format (default: as the file's ending says)" },
	{ "thread-prefix", 0, SONDE_OPTION_FLAG, FIELD(thread_prefix), NULL,
	  "in formats without threads, start each stack with its thread" },
	{ 0 },
};

static void list_formats(struct sonde_buffer *out)
{
	sonde_buffer_add_text(out, "Formats that can be written:");
	for (const struct sonde_format *const *format = sonde_formats; *format; format++) {
		if (!(*format)->write)
			continue;
		const char *const *extensions = (*format)->extensions;
		sonde_buffer_printf(out, "\n  %-12s%s", (*format)->name, (*format)->description);
		for (size_t i = 0; extensions[i]; i++)
			sonde_buffer_printf(out, "%s%s%s", i == 0 ? " (" : ", ", extensions[i],
					    extensions[i + 1] ? "" : ")");
	}
}

static int unknown_format(const struct settings *settings)
{
	SONDE_SCOPED(sonde_buffer) formats = { 0 };
	list_formats(&formats);
	if (settings->format)
		return sonde_usage_error(&sonde_convert_command, "--to: cannot write '%s'\n%s",
					 settings->format, sonde_buffer_text(&formats));
	return sonde_usage_error(&sonde_convert_command,
				 "the ending of '%s' names no format; choose one with --to\n%s",
				 settings->output, sonde_buffer_text(&formats));
}

static struct sonde_error *convert(const struct settings *settings,
				   const struct sonde_format *format,
				   const struct sonde_words *operands)
{
	SONDE_SCOPED(sonde_inputs) inputs = { 0 };
	SONDE_TRY(sonde_inputs_find(&inputs, operands));
	SONDE_TRY(sonde_inputs_protect(&inputs, settings->output));
	SONDE_TRY(sonde_inputs_load(&inputs, &settings->input));
	struct sonde_write_options options = { .metric = inputs.profile->default_metric,
					       .thread_prefix = settings->thread_prefix,
					       .notices = sonde_console_notices(),
					       .progress = sonde_progress_for_output(
						       settings->output) };
	return sonde_write_profile(inputs.profile, format, &options, settings->output);
}

static int run(const void *given, const struct sonde_words *operands)
{
	const struct settings *settings = given;
	const char *problem = settings->output ? sonde_input_settings_problem(&settings->input)
					       : "name the file to write with -o FILE";
	if (problem)
		return sonde_usage_error(&sonde_convert_command, "%s", problem);
	const struct sonde_format *format = settings->format
						    ? sonde_format_named(settings->format)
						    : sonde_format_for_path(settings->output);
	if (!format || !format->write)
		return unknown_format(settings);
	return sonde_console_finish(convert(settings, format, operands));
}

const struct sonde_command sonde_convert_command = {
	.name = "convert",
	.summary = "write profiles in another format, merged and filtered",
	.usages = { "[OPTION]... [FILE]... -o FILE" },
	.examples = {
		{ "sonde convert -o app.json.gz", "for the Firefox Profiler" },
		{ "sonde convert app.sonde -o app.pb.gz", "for go tool pprof" },
		{ "sonde convert --to folded -o -", "for flame graph scripts" },
		{ "sonde convert a.sonde b.sonde -o both.sonde", "merge two captures" },
	},
	.groups = {
		{ "Output", output_options, 0 },
		{ "Selection", sonde_input_options, FIELD(input) },
	},
	.notes = SONDE_INPUT_NOTES,
	.add_reference = list_formats,
	.settings_size = sizeof(struct settings),
	.run = run,
};
