#include "record/child.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_when_released(int gate_fd, const char *const *command)
{
	char go;
	// If sonde ends first, the socket closes and nothing is run.
	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(SONDE_STATUS_CANNOT_RUN);
	execvp(command[0], (char *const *)command);
	int code = errno;
	send(gate_fd, &code, sizeof code, MSG_NOSIGNAL);
	_exit(code == ENOENT ? SONDE_STATUS_NOT_FOUND : SONDE_STATUS_CANNOT_RUN);
}

static void leave_terminal(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(nothing, fd);
}

struct sonde_error *sonde_child_spawn(const char *const *command, bool is_kept_off_terminal,
				      struct sonde_child *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return sonde_error_os(errno, "cannot start %s", command[0]);
	pid_t pid = fork();
	int code = errno;
	if (pid == 0) {
		close(ends[0]);
		if (is_kept_off_terminal)
			leave_terminal();
		run_when_released(ends[1], command);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return sonde_error_os(code, "cannot start %s", command[0]);
	}
	// If sonde was started with SIGCHLD ignored, the child's status would be thrown away.
	signal(SIGCHLD, SIG_DFL);
	*ret = (struct sonde_child){ pid, command[0], ends[0], .is_held = true };
	return NULL;
}

static bool reap(struct sonde_child *child, int flags)
{
	// While it is traced, any wait also reports its stops. Those are the tracer's.
	while (!child->has_ended) {
		siginfo_t info = { 0 };
		if (TEMP_FAILURE_RETRY(
			    waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | flags)) != 0)
			break;
		if (info.si_pid != 0 && info.si_code != CLD_TRAPPED) {
			waitpid(child->pid, NULL, 0);
			child->has_ended = true;
			child->status = info.si_status +
					(info.si_code == CLD_EXITED ? 0 : SONDE_STATUS_SIGNAL);
		} else if (flags & WNOHANG) {
			break;
		} else {
			sched_yield();
		}
	}
	return child->has_ended;
}

struct sonde_error *sonde_child_release(struct sonde_child *child)
{
	int code;
	send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	// A successful exec closes the socket.
	bool has_failed =
		TEMP_FAILURE_RETRY(read(child->gate_fd, &code, sizeof code)) == sizeof code;
	close(child->gate_fd);
	child->is_held = false;
	if (!has_failed)
		return NULL;
	reap(child, 0);
	struct sonde_error *error = sonde_error_os(code, "cannot run %s", child->program);
	if (code == EACCES)
		return sonde_error_advise(
			error, "Check that it is a file that you may execute (chmod +x).");
	if (code != ENOENT)
		return error;
	bool is_path = strchr(child->program, '/'), exists = access(child->program, F_OK) == 0;
	if (exists && !is_path)
		return sonde_error_advise(error, "For the file in this folder, write ./%s",
					  child->program);
	if (exists)
		return sonde_error_advise(
			error, "The file exists, so its interpreter or loader is missing.");
	return sonde_error_advise(error,
				  is_path ? "Check the path." : "No such command is on PATH.");
}

bool sonde_child_poll(struct sonde_child *child)
{
	return reap(child, WNOHANG);
}

void sonde_child_deinit(struct sonde_child *child)
{
	if (!child->is_held)
		return;
	close(child->gate_fd);
	child->is_held = false;
	reap(child, 0);
}
