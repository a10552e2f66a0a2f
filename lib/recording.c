// Starts and stops a recording of this process. Each has a `sonde control` of its own, so that the
// program has no child that it does not know of between recordings.
#include "sonde.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 128, MAX_LINE = 2 * PATH_MAX };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;
/// 0 while nothing is recorded.
static pid_t helper_pid;
/// The helper's standard input, output and error.
static int helper_fd;
static char reply[MAX_LINE], error_text[MAX_LINE];

static void note_error(const char *text)
{
	size_t size = strlen(error_text);
	snprintf(error_text + size, sizeof error_text - size, "%s%s", size ? " " : "", text);
}

static bool fail(const char *action, const char *object, int code)
{
	snprintf(error_text, sizeof error_text, "cannot %s %s: %s", action, object, strerror(code));
	return false;
}

/// A child neither owns the recording nor keeps it going.
static void start_child(void)
{
	if (helper_pid)
		close(helper_fd);
	helper_pid = 0;
	pthread_mutex_init(&lock, NULL);
}

static void add_fork_handler(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

static int spawn_on(int fd, const char *const *arguments)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);
	if (code != 0)
		return code;
	for (int standard_fd = STDIN_FILENO; standard_fd <= STDERR_FILENO; standard_fd++)
		code = code ?: posix_spawn_file_actions_adddup2(&actions, fd, standard_fd);
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
	// It must not hold the program's pipes open.
	code = code ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
	pid_t pid = 0;
	code = code
		       ?: posix_spawnp(&pid, arguments[0], &actions, NULL, (char **)arguments,
				       environ);
	helper_pid = code == 0 ? pid : 0;
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

static bool spawn_helper(const char *const *options)
{
	const char *program = secure_getenv("SONDE");
	const char *arguments[MAX_ARGUMENTS + 1] = { program && program[0] ? program : "sonde",
						     "control" };
	size_t count = 2;
	for (; options && *options && count < MAX_ARGUMENTS; options++)
		arguments[count++] = *options;
	int size =
		snprintf(reply, sizeof reply, "%s", secure_getenv("SONDE_CONTROL_OPTIONS") ?: "");
	for (char *rest = reply, *word; count < MAX_ARGUMENTS && (word = strsep(&rest, " \t\n"));)
		if (word[0])
			arguments[count++] = word;
	if (count == MAX_ARGUMENTS || size >= MAX_LINE)
		return fail("run", arguments[0], E2BIG);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail("run", arguments[0], errno);
	helper_fd = ends[0];
	int code = spawn_on(ends[1], arguments);
	close(ends[1]);
	if (code == 0)
		return true;
	close(ends[0]);
	fail("run", arguments[0], code);
	if (code == ENOENT)
		note_error("(put sonde on PATH, or its path in $SONDE)");
	return false;
}

static void end_helper(void)
{
	shutdown(helper_fd, SHUT_RDWR);
	close(helper_fd);
	TEMP_FAILURE_RETRY(waitpid(helper_pid, NULL, 0));
	helper_pid = 0;
}

static bool read_line(void)
{
	size_t size = 0;
	for (char byte; TEMP_FAILURE_RETRY(read(helper_fd, &byte, 1)) == 1;) {
		if (byte == '\n') {
			reply[size] = '\0';
			return true;
		}
		if (size < sizeof reply - 1)
			reply[size++] = byte;
	}
	return false;
}

/// Sends the command in `reply`, and returns what follows OK in the answer, or NULL.
static const char *ask(void)
{
	// If the helper has ended, what it said before that tells why.
	TEMP_FAILURE_RETRY(send(helper_fd, reply, strlen(reply), MSG_NOSIGNAL));
	while (read_line()) {
		if (strncmp(reply, "OK ", strlen("OK ")) == 0) {
			error_text[0] = '\0';
			return reply + strlen("OK ");
		}
		if (strncmp(reply, "ERROR ", strlen("ERROR ")) == 0) {
			note_error(reply + strlen("ERROR "));
			return NULL;
		}
		if (strncmp(reply, "LOG ", strlen("LOG ")) != 0)
			note_error(reply);
	}
	if (!error_text[0])
		note_error("sonde control ended without an answer");
	return NULL;
}

static bool start(const char *name, const char *const *options)
{
	if (helper_pid) {
		note_error("a recording is running already");
		return false;
	}
	if (!spawn_helper(options))
		return false;
	snprintf(reply, sizeof reply, "START %.*s\n", PATH_MAX, name ?: "");
	for (char *at = reply; at[1]; at++)
		if (*at == '\n' || *at == '\r')
			*at = ' ';
	if (ask())
		return true;
	end_helper();
	return false;
}

static const char *stop(void)
{
	if (!helper_pid) {
		note_error("no recording is running");
		return NULL;
	}
	snprintf(reply, sizeof reply, "STOP\n");
	const char *path = ask();
	end_helper();
	return path;
}

/// Returns the thread's earlier state. If it were cancelled, it would keep the lock.
static int begin_call(void)
{
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_once(&fork_handler_once, add_fork_handler);
	pthread_mutex_lock(&lock);
	error_text[0] = '\0';
	return cancel_state;
}

static void end_call(int cancel_state)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

int sonde_start_recording(const char *name, const char *const *options)
{
	int cancel_state = begin_call();
	bool has_started = start(name, options);
	end_call(cancel_state);
	return has_started ? 0 : -1;
}

const char *sonde_stop_recording(void)
{
	int cancel_state = begin_call();
	const char *path = stop();
	end_call(cancel_state);
	return path;
}

const char *sonde_recording_error(void)
{
	return error_text;
}
