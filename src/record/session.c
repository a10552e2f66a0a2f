#include "record/session.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/builder.h"
#include "record/child.h"
#include "record/engine.h"
#include "record/priority.h"
#include "record/proc.h"
#include <errno.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TICK_NS (20 * SONDE_MILLISECOND)
#define SURVEY_INTERVAL_NS (200 * SONDE_MILLISECOND)

/// The most that events may take while the worker is busy. It holds as much again.
enum { MAX_QUEUED_BYTES = 32 << 20 };

struct sonde_session {
	const struct sonde_session_options *options;
	SONDE_VECTOR(int32_t) pids;
	struct sonde_child child;
	int signal_fd;
	struct sonde_engine *engine;
	struct sonde_profile *profile;
	struct sonde_observer *observer;
	bool has_started, is_asked_to_stop;
};

static struct sonde_error *take_signals(struct sonde_session *session)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < SONDE_COUNT(stopping); i++) {
		// Under nohup a hang-up stays ignored. Shells also ignore SIGINT in background
		// jobs, but scripts send it to them to stop a recording.
		struct sigaction action;
		sigaction(stopping[i], NULL, &action);
		if (action.sa_handler != SIG_IGN || stopping[i] != SIGHUP)
			sigaddset(&signals, stopping[i]);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	// A write that fails should give an error, not end sonde.
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return session->signal_fd < 0 ? sonde_error_os(errno, "cannot watch for signals") : NULL;
}

/// Blocks until a signal comes.
static void handle_signal(struct sonde_session *session)
{
	struct signalfd_siginfo info;
	if (read(session->signal_fd, &info, sizeof info) != sizeof info ||
	    info.ssi_signo == SIGCHLD)
		return;
	session->is_asked_to_stop = true;
	// The terminal signals the command itself. A signal from a process was meant for it too.
	struct sonde_child *child = &session->child;
	if (child->pid && info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != child->pid &&
	    !sonde_child_poll(child))
		kill(child->pid, (int)info.ssi_signo);
}

static void describe(struct sonde_session *session)
{
	struct sonde_profile *profile = session->profile;
	const struct sonde_session_options *options = session->options;
	profile->interval_ns = options->period_ns;
	profile->unix_offset_ns = sonde_unix_ns() - sonde_monotonic_ns();
	sonde_profile_set_fact(profile, SONDE_FACT_RECORDER, "sonde " SONDE_VERSION);
	sonde_profile_set_fact(profile, SONDE_FACT_ENGINE, sonde_session_engine(session));
	struct utsname system;
	if (uname(&system) == 0) {
		SONDE_AUTO_FREE char *os = sonde_format("%s %s", system.sysname, system.release);
		sonde_profile_set_fact(profile, SONDE_FACT_OS, os);
		sonde_profile_set_fact(profile, SONDE_FACT_ARCH, system.machine);
	}
	SONDE_SCOPED(sonde_buffer) line = { 0 };
	for (const char *const *word = options->command; word && *word; word++) {
		sonde_buffer_add_text(&line, word == options->command ? "" : " ");
		sonde_add_shell_word(&line, *word);
	}
	if (options->command)
		sonde_profile_set_fact(profile, SONDE_FACT_COMMAND, sonde_buffer_text(&line));
}

static struct sonde_error *find_targets(struct sonde_session *session)
{
	const struct sonde_session_options *options = session->options;
	if (options->command) {
		SONDE_TRY(sonde_child_spawn(options->command, &session->child));
		sonde_vector_push(&session->pids, session->child.pid);
	}
	for (size_t i = 0; i < options->pids.count; i++) {
		int32_t pid;
		SONDE_TRY(sonde_proc_find(options->pids.items[i], &pid));
		sonde_vector_push(&session->pids, pid);
	}
	return NULL;
}

struct sonde_error *sonde_session_open(const struct sonde_session_options *options,
				       struct sonde_session **ret)
{
	SONDE_AUTO(sonde_session) session = SONDE_NEW(struct sonde_session);
	session->options = options;
	session->signal_fd = -1;
	SONDE_TRY(find_targets(session));
	sonde_claim_resources();
	SONDE_TRY(take_signals(session));
	struct sonde_engine_options engine_options = {
		.pids = session->pids.items,
		.pid_count = session->pids.count,
		.starts_at_exec = options->command != NULL,
		.period_ns = options->period_ns,
		.notices = options->notices,
	};
	SONDE_TRY(sonde_engine_open(options->engine, &engine_options, &session->engine));
	session->profile = sonde_profile_create();
	describe(session);
	session->observer = sonde_observer_create(session->profile);
	for (size_t i = 0; i < options->pids.count; i++)
		sonde_observer_adopt(session->observer, session->pids.items[i]);
	*ret = SONDE_MOVE(session);
	return NULL;
}

void sonde_session_destroy(struct sonde_session *session)
{
	sonde_engine_guard(&session->engine);
	sonde_observer_guard(&session->observer);
	sonde_profile_guard(&session->profile);
	sonde_child_deinit(&session->child);
	sonde_close_guard(&session->signal_fd);
	sonde_vector_deinit(&session->pids);
	free(session);
}

const char *sonde_session_subject(const struct sonde_session *session)
{
	if (session->options->command)
		return sonde_base_name(session->options->command[0]);
	return sonde_profile_text(session->profile, session->profile->processes.items[1].name);
}

const char *sonde_session_engine(const struct sonde_session *session)
{
	return session->engine->type->name;
}

const struct sonde_profile *sonde_session_profile(const struct sonde_session *session)
{
	return session->profile;
}

static bool is_any_target_running(const struct sonde_session *session)
{
	sonde_vector_each(pid, &session->pids)
		if (sonde_proc_is_running(*pid))
			return true;
	return false;
}

enum { SIGNAL_WATCH, STOP_WATCH };

/// Sleeps until a drain is due or `until_ns`. False if the recording should stop.
static bool wait_for_events(struct sonde_session *session, struct pollfd *watches, size_t count,
			    int64_t until_ns)
{
	int64_t wait_ns = SONDE_MIN(until_ns - sonde_monotonic_ns(), TICK_NS);
	if (wait_ns <= 0)
		return false;
	if (ppoll(watches, count, &(struct timespec){ 0, wait_ns }, NULL) <= 0)
		return true;
	if (watches[STOP_WATCH].revents) {
		char line[256];
		session->is_asked_to_stop |= read(watches[STOP_WATCH].fd, line, sizeof line) > 0;
		watches[STOP_WATCH].fd = -1;
	}
	if (watches[SIGNAL_WATCH].revents) {
		handle_signal(session);
		if (session->child.pid && sonde_child_poll(&session->child))
			return false;
	}
	return !session->is_asked_to_stop;
}

static void drain_until_stopped(struct sonde_session *session, struct sonde_worker *worker,
				struct sonde_buffer *events)
{
	const struct sonde_session_options *options = session->options;
	struct sonde_engine *engine = session->engine;
	SONDE_AUTO_VECTOR(struct pollfd) watches = { 0 };
	sonde_vector_push(&watches, (struct pollfd){ session->signal_fd, POLLIN });
	sonde_vector_push(&watches, (struct pollfd){ options->stop_fd, POLLIN });
	sonde_vector_each(fd, &engine->fds)
		sonde_vector_push(&watches, (struct pollfd){ *fd, POLLIN });

	int64_t now_ns = sonde_monotonic_ns(), next_survey_ns = now_ns + SURVEY_INTERVAL_NS;
	int64_t deadline_ns = options->duration_ns ? now_ns + options->duration_ns : INT64_MAX;
	while (wait_for_events(session, watches.items, watches.count, deadline_ns) &&
	       !sonde_worker_has_failed(worker)) {
		now_ns = sonde_monotonic_ns();
		engine->type->drain(engine, events, MAX_QUEUED_BYTES);
		if (now_ns >= next_survey_ns) {
			if (!options->command && !is_any_target_running(session))
				return;
			engine->type->count_losses(engine, events);
			// With many threads a survey is slow. It gets a hundredth of the time.
			int64_t cost_ns = sonde_monotonic_ns() - now_ns;
			next_survey_ns = now_ns + SONDE_MAX(SURVEY_INTERVAL_NS,
							    options->command ? 0 : 100 * cost_ns);
		}
		sonde_worker_offer(worker, events, now_ns);
	}
}

struct sonde_error *sonde_session_record(struct sonde_session *session, struct sonde_sink sink)
{
	struct sonde_engine *engine = session->engine;
	struct sonde_child *child = &session->child;
	struct sonde_worker *worker;
	sonde_profile_cover(session->profile, sonde_monotonic_ns());
	SONDE_TRY(sonde_worker_start(session->observer, session->profile, sink, &worker));
	sonde_prefer_low_latency();

	SONDE_SCOPED(sonde_buffer) events = { 0 };
	SONDE_AUTO(sonde_error) launch_error = child->pid ? sonde_child_release(child) : NULL;
	session->has_started = !launch_error;
	if (!child->pid)
		engine->type->set_sampling(engine, true);
	if (session->has_started)
		drain_until_stopped(session, worker, &events);
	engine->type->set_sampling(engine, false);
	int64_t end_ns = sonde_monotonic_ns();
	engine->type->drain(engine, &events, SIZE_MAX);
	engine->type->count_losses(engine, &events);

	if (session->options->terminates && !sonde_worker_has_failed(worker) &&
	    sonde_session_leaves_command_running(session)) {
		kill(child->pid, SIGTERM);
		session->is_asked_to_stop = true;
	}
	SONDE_TRY(sonde_worker_finish(worker, &events, end_ns));
	return SONDE_MOVE(launch_error);
}

bool sonde_session_has_started(const struct sonde_session *session)
{
	return session->has_started;
}

bool sonde_session_leaves_command_running(struct sonde_session *session)
{
	struct sonde_child *child = &session->child;
	return child->pid && !child->is_held && !session->is_asked_to_stop &&
	       !sonde_child_poll(child);
}

int sonde_session_wait(struct sonde_session *session)
{
	struct sonde_child *child = &session->child;
	if (!child->pid || child->is_held)
		return -1;
	while (!sonde_child_poll(child))
		handle_signal(session);
	return child->status;
}
