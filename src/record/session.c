#include "record/session.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/builder.h"
#include "record/priority.h"
#include "record/proc.h"
#include "record/pump.h"
#include <sys/utsname.h>

enum { STANDBY_THREADS = 20 };

struct sonde_session {
	const struct sonde_session_options *options;
	struct sonde_control control;
	struct sonde_engine *engine;
	struct sonde_profile *profile;
	struct sonde_observer *observer;
	size_t standby_threads;
	bool has_started;
};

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
		SONDE_TRY(sonde_child_spawn(options->command, &session->control.child));
		sonde_vector_push(&session->control.pids, session->control.child.pid);
	}
	for (size_t i = 0; i < options->pids.count; i++) {
		int32_t pid;
		SONDE_TRY(sonde_proc_find(options->pids.items[i], &pid));
		sonde_vector_push(&session->control.pids, pid);
	}
	return NULL;
}

struct sonde_error *sonde_session_open(const struct sonde_session_options *options,
				       struct sonde_session **ret)
{
	SONDE_AUTO(sonde_session) session = SONDE_NEW(struct sonde_session);
	session->options = options;
	session->control = (struct sonde_control){ .signal_fd = -1, .line_fd = options->stop_fd };
	SONDE_TRY(find_targets(session));
	SONDE_TRY(sonde_control_take_signals(&session->control));
	session->profile = sonde_profile_create();
	// Naming can wait, so its thread starts before the priority is raised.
	session->observer = sonde_observer_create(session->profile);
	session->standby_threads = sonde_claim_resources() ? 0 : STANDBY_THREADS;
	struct sonde_engine_options engine_options = {
		.pids = session->control.pids.items,
		.pid_count = session->control.pids.count,
		.starts_at_exec = options->command != NULL,
		.period_ns = options->period_ns,
		.notices = options->notices,
	};
	SONDE_TRY(sonde_engine_open(options->engine, &engine_options, &session->engine));
	describe(session);
	for (size_t i = 0; i < options->pids.count; i++)
		sonde_observer_adopt(session->observer, session->control.pids.items[i]);
	*ret = SONDE_MOVE(session);
	return NULL;
}

void sonde_session_destroy(struct sonde_session *session)
{
	sonde_engine_guard(&session->engine);
	sonde_observer_guard(&session->observer);
	sonde_profile_guard(&session->profile);
	sonde_control_deinit(&session->control);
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

static struct sonde_error *start(struct sonde_session *session)
{
	if (session->control.child.pid)
		SONDE_TRY(sonde_child_release(&session->control.child));
	else
		session->engine->type->set_sampling(session->engine, true);
	session->has_started = true;
	return NULL;
}

struct sonde_error *sonde_session_record(struct sonde_session *session, struct sonde_sink sink)
{
	struct sonde_engine *engine = session->engine;
	SONDE_SCOPED(sonde_pump) pump = { &session->control, engine };
	sonde_profile_cover(session->profile, sonde_monotonic_ns());
	SONDE_TRY(sonde_worker_start(session->observer, session->profile, sink,
				     session->standby_threads, &pump.worker));
	SONDE_AUTO(sonde_error) error = start(session);
	if (!error)
		sonde_pump_run(&pump, session->options->duration_ns, session->standby_threads);
	engine->type->set_sampling(engine, false);
	int64_t end_ns = sonde_monotonic_ns();
	engine->type->drain(engine, &pump.events, SIZE_MAX);
	engine->type->count_losses(engine, &pump.events, true);

	if (session->options->terminates && end_ns >= pump.deadline_ns &&
	    sonde_session_leaves_command_running(session)) {
		kill(session->control.child.pid, SIGTERM);
		session->control.is_asked_to_stop = true;
	}
	SONDE_TRY(sonde_worker_finish(pump.worker, &pump.events, end_ns));
	if (!error && session->options->command && !sonde_observer_has_seen_code(session->observer))
		sonde_notify(
			session->options->notices,
			"the kernel hid %s from us: it gains privileges, or may not be read. Run sonde with sudo",
			sonde_session_subject(session));
	return SONDE_MOVE(error);
}

bool sonde_session_has_started(const struct sonde_session *session)
{
	return session->has_started;
}

bool sonde_session_leaves_command_running(struct sonde_session *session)
{
	struct sonde_child *child = &session->control.child;
	return child->pid && !child->is_held && !session->control.is_asked_to_stop &&
	       !sonde_child_poll(child);
}

int sonde_session_wait(struct sonde_session *session)
{
	struct sonde_child *child = &session->control.child;
	if (!child->pid || child->is_held)
		return -1;
	while (!sonde_child_poll(child))
		sonde_control_handle_signal(&session->control);
	return child->status;
}
