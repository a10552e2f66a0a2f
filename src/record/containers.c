#include "record/containers.h"
#include "base/buffer.h"
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, MAX_OUTPUT = 16 * 1024 };

/// Adds all that the command prints. False if it is not installed.
static bool run(const char *const *command, struct sonde_buffer *output)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	SONDE_AUTO_CLOSE int reading = ends[0];
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDERR_FILENO);
	pid_t pid;
	int code = posix_spawnp(&pid, command[0], &files, NULL, (char *const *)command, environ);
	posix_spawn_file_actions_destroy(&files);
	close(ends[1]);
	if (code != 0)
		return false;
	ssize_t size = 1;
	while (size > 0 && output->size < MAX_OUTPUT &&
	       poll(&(struct pollfd){ reading, POLLIN }, 1, PATIENCE_MS) > 0) {
		size = read(reading, sonde_buffer_reserve(output, MAX_OUTPUT), MAX_OUTPUT);
		output->size += size > 0 ? (size_t)size : 0;
	}
	if (size > 0)
		kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return true;
}

struct sonde_error *sonde_container_id(const char *name, char **ret)
{
	static const char *const engines[] = { "docker", "podman" };
	SONDE_AUTO(sonde_error) error = sonde_error_new("no running container is '%s'", name);
	bool has_engine = false;
	for (size_t i = 0; i < SONDE_COUNT(engines); i++) {
		const char *command[] = { engines[i], "container", "inspect", "--format={{.Id}}",
					  "--",	      name,	   NULL };
		SONDE_SCOPED(sonde_buffer) output = { 0 };
		if (!run(command, &output))
			continue;
		has_engine = true;
		const char *last_words = "no answer";
		for (char *rest = sonde_buffer_text(&output), *line;
		     (line = strsep(&rest, "\n"));) {
			if (strlen(line) == 64 && strspn(line, "0123456789abcdef") == 64) {
				*ret = sonde_strdup(line);
				return NULL;
			}
			last_words = line[0] ? line : last_words;
		}
		error = sonde_error_advise(error, "%s says: %s", engines[i], last_words);
	}
	if (!has_engine)
		error = sonde_error_advise(
			error,
			"Neither docker nor podman is installed, so give the container's id.");
	return SONDE_MOVE(error);
}
