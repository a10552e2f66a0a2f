#include "base/clock.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/view.h"
#include "formats/capture/writer.h"
#include "record/engine.h"
#include "record/output_file.h"
#include "record/session.h"
#include "view/summary.h"
#include <unistd.h>

enum {
	/// A prime, so that sampling does not keep step with a program's own timers.
	DEFAULT_FREQUENCY = 997,
	/// The kernel's timer goes no faster.
	MAX_FREQUENCY = 100000,
	/// Sonde's own failure, told apart from the command's as env does.
	STATUS_RECORDER_FAILED = 125,
};

struct settings {
	struct sonde_integers pids;
	int64_t frequency, period_ns, duration_ns;
	int engine;
	const char *output;
	bool terminates, replaces, is_quiet, views;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct sonde_option target_options[] = {
	{ "pid", 'p', SONDE_OPTION_INTEGERS, FIELD(pids), "PID",
	  "attach to a running process instead of launching a command", 1, INT32_MAX },
	{ "duration", 'd', SONDE_OPTION_DURATION, FIELD(duration_ns), "TIME",
	  "stop recording after this long, such as 1500ms or 3s", 1 },
	{ "terminate", 0, SONDE_OPTION_FLAG, FIELD(terminates), NULL,
	  "when that time is up, also send the launched command SIGTERM" },
	{ 0 },
};

static const struct sonde_option sampling_options[] = {
	{ "frequency", 'F', SONDE_OPTION_INTEGER, FIELD(frequency), "HZ",
	  "samples for each second of a thread's CPU time (default: 997)", 1, MAX_FREQUENCY },
	{ "period", 0, SONDE_OPTION_DURATION, FIELD(period_ns), "TIME",
	  "the CPU time between samples, such as 250us", SONDE_SECOND / MAX_FREQUENCY },
	{ "engine", 0, SONDE_OPTION_CHOICE, FIELD(engine), "ENGINE",
	  "how stacks are taken (default: auto)", .choices = sonde_engine_choices },
	{ 0 },
};

static const struct sonde_option output_options[] = {
	{ "output", 'o', SONDE_OPTION_TEXT, FIELD(output), "FILE",
	  "the capture to write (default: PROGRAM-DATE-TIME.sonde)" },
	{ "force", 'f', SONDE_OPTION_FLAG, FIELD(replaces), NULL,
	  "replace that file if it exists" },
	{ "view", 0, SONDE_OPTION_FLAG, FIELD(views), NULL, "then open it, as sonde view does" },
	{ "quiet", 'q', SONDE_OPTION_FLAG, FIELD(is_quiet), NULL, "print only errors" },
	{ 0 },
};

struct capture {
	struct sonde_output_file file;
	struct sonde_capture_writer *writer;
	struct sonde_tally tally;
};

static void capture_deinit(struct capture *capture)
{
	sonde_capture_writer_guard(&capture->writer);
	sonde_tally_deinit(&capture->tally);
	sonde_output_file_deinit(&capture->file);
}

static struct sonde_error *flush_capture(void *context, const struct sonde_profile *profile,
					 bool is_last)
{
	struct capture *capture = context;
	SONDE_TRY(sonde_error_prefix(sonde_capture_writer_flush(capture->writer, profile, is_last),
				     "%s", capture->file.path));
	sonde_tally_add(&capture->tally, profile);
	return NULL;
}

static void announce(const struct sonde_session *session,
		     const struct sonde_session_options *options)
{
	// A launched command has the terminal to itself.
	if (options->command)
		return;
	SONDE_SCOPED(sonde_buffer) until = { 0 };
	if (options->duration_ns)
		sonde_buffer_printf(&until, " for %s",
				    sonde_duration_text(options->duration_ns).text);
	sonde_notify(options->notices, "recording %s%s with the %s engine; %s to stop",
		     sonde_session_subject(session), sonde_buffer_text(&until),
		     sonde_session_engine(session),
		     options->stop_fd >= 0 ? "press Enter or Ctrl-C" : "press Ctrl-C");
}

static void summarize(const struct capture *capture, const struct sonde_profile *profile)
{
	SONDE_SCOPED(sonde_quality) quality = sonde_quality_of(&capture->tally, profile);
	SONDE_SCOPED(sonde_page) page = sonde_console_page(stderr);
	sonde_add_recording_summary(&page, &quality, capture->file.path,
				    sonde_capture_writer_size(capture->writer));
	// With nowhere to print, the capture is still good.
	sonde_error_destroy(sonde_console_show(&page, stderr));
}

/// Sets `*ret_path`, which the caller frees, if there is a capture to look at.
static struct sonde_error *record(const struct settings *settings, struct sonde_session *session,
				  const struct sonde_session_options *options, char **ret_path)
{
	SONDE_SCOPED(capture) capture = { 0 };
	SONDE_TRY(sonde_output_file_create(settings->output, sonde_session_subject(session),
					   settings->replaces, &capture.file));
	capture.writer = sonde_capture_writer_create(capture.file.fd);
	announce(session, options);
	struct sonde_error *error =
		sonde_session_record(session, (struct sonde_sink){ flush_capture, &capture });
	if (!sonde_session_has_started(session)) {
		sonde_output_file_discard(&capture.file);
		return error;
	}
	if (!error && capture.tally.samples > 0)
		*ret_path = sonde_strdup(capture.file.path);
	if (!error && !settings->is_quiet)
		summarize(&capture, sonde_session_profile(session));
	if (capture.tally.samples == 0)
		return sonde_error_advise(error,
					  "Free some space, or choose another place with -o FILE.");
	return sonde_error_advise(
		error,
		"The recording stopped there. Its first %lld samples are in the file, which can be read. Free some space, or choose another place with -o FILE.",
		(long long)capture.tally.samples);
}

/// Reading from the terminal would stop a job that runs in the background.
static bool may_read_terminal(void)
{
	return isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static const char *find_problem(const struct settings *settings, bool has_command)
{
	bool is_to_stdout = settings->output && strcmp(settings->output, "-") == 0;
	if (!has_command && settings->pids.count == 0)
		return "name a command to launch (sonde record -- ./app) or a process to attach to (-p PID)";
	if (has_command && settings->pids.count > 0)
		return "give either a command or -p, not both";
	if (settings->frequency && settings->period_ns)
		return "give either -F or --period, not both";
	if (settings->terminates && !(has_command && settings->duration_ns))
		return "--terminate needs -d and a command to launch";
	if (is_to_stdout && settings->views)
		return "--view needs a file, not -o -";
	if (is_to_stdout && (has_command || isatty(STDOUT_FILENO)))
		return "-o - needs -p and a pipe: a launched command keeps standard output";
	return NULL;
}

static int record_target(const struct settings *settings, const struct sonde_words *operands,
			 char **ret_path)
{
	bool has_command = operands->count > 0;
	struct sonde_session_options options = {
		.command = has_command ? operands->items : NULL,
		.pids = settings->pids,
		.engine = sonde_engine_choices[settings->engine],
		.period_ns = settings->period_ns
				     ?: SONDE_SECOND / (settings->frequency ?: DEFAULT_FREQUENCY),
		.duration_ns = settings->duration_ns,
		.terminates = settings->terminates,
		.stop_fd = !has_command && may_read_terminal() ? STDIN_FILENO : -1,
		.notices =
			settings->is_quiet ? (struct sonde_notices){ 0 } : sonde_console_notices(),
	};
	SONDE_AUTO(sonde_session) session = NULL;
	int status = sonde_console_finish(sonde_session_open(&options, &session)
						  ?: record(settings, session, &options, ret_path));
	if (!has_command)
		return status;
	if (!session)
		return STATUS_RECORDER_FAILED;
	if (sonde_session_leaves_command_running(session))
		sonde_notify(options.notices, "waiting for %s, which runs on unrecorded",
			     sonde_session_subject(session));
	int command_status = sonde_session_wait(session);
	bool has_failed = command_status < 0 || (status != 0 && sonde_session_has_started(session));
	return has_failed ? STATUS_RECORDER_FAILED : command_status;
}

static int run(const void *given, const struct sonde_words *operands)
{
	const struct settings *settings = given;
	const char *problem = find_problem(settings, operands->count > 0);
	if (problem)
		return sonde_usage_error(&sonde_record_command, "%s", problem);
	SONDE_AUTO_FREE char *path = NULL;
	int status = record_target(settings, operands, &path);
	if (!settings->views || !path)
		return status;
	struct sonde_words paths = { (const char *[]){ path }, 1 };
	if (sonde_console_finish(sonde_view_files(&(struct sonde_view_settings){ 0 }, &paths)) == 0)
		return status;
	return operands->count > 0 ? STATUS_RECORDER_FAILED : SONDE_EXIT_FAILURE;
}

const struct sonde_command sonde_record_command = {
	.name = "record",
	.summary = "sample a program's stacks into a capture",
	.usages = { "[OPTION]... [--] COMMAND [ARGUMENT]...", "[OPTION]... -p PID" },
	.examples = {
		{ "sonde record -- ./app --input big.txt", "until it exits" },
		{ "sonde record -p 4242 -d 10s", "a running process, for ten seconds" },
		{ "sonde record -F 5000 -o build.sonde -- make", "with all that it starts" },
	},
	.groups = {
		{ "Target", target_options, 0 },
		{ "Sampling", sampling_options, 0 },
		{ "Output", output_options, 0 },
	},
	.notes = "Threads and child processes are followed. The recording ends when the target does, "
		 "after -d, on Ctrl-C or, when attached on a terminal, on Enter.\n"
		 "The exit status is the command's: 127 if it was not found, 126 if it could not run, "
		 "and 125 if sonde failed.",
	.stops_at_operand = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
