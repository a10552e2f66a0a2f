#include "record/job.h"
#include "formats/capture/writer.h"
#include "record/output_file.h"
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/// The first byte of each message from the child. A text follows.
enum message { NOTICE, STARTED, FAILED, COMPLETE };
enum { MAX_MESSAGE = 16 << 10 };

struct recorder {
	int fd;
	struct sonde_output_file file;
	struct sonde_capture_writer *writer;
};

static void recorder_deinit(struct recorder *recorder)
{
	sonde_capture_writer_guard(&recorder->writer);
	sonde_output_file_deinit(&recorder->file);
}

static void tell(int fd, enum message kind, const char *text)
{
	SONDE_SCOPED(sonde_buffer) message = { 0 };
	sonde_buffer_add_byte(&message, (uint8_t)kind);
	sonde_buffer_add(&message, text, strnlen(text, MAX_MESSAGE - 2));
	send(fd, message.data, message.size, MSG_NOSIGNAL | (kind == NOTICE ? MSG_DONTWAIT : 0));
}

static void tell_notice(void *context, const char *message)
{
	tell(((struct recorder *)context)->fd, NOTICE, message);
}

static void tell_started(void *context)
{
	const struct recorder *recorder = context;
	tell(recorder->fd, STARTED, recorder->file.path);
}

static struct sonde_error *flush(void *context, const struct sonde_profile *profile, bool is_last)
{
	const struct recorder *recorder = context;
	return sonde_error_prefix(sonde_capture_writer_flush(recorder->writer, profile, is_last),
				  "%s", recorder->file.path);
}

static struct sonde_error *check_identity(const struct sonde_job_options *options)
{
	uint64_t birth = sonde_proc_status_of(options->pid).birth;
	if (birth == options->birth)
		return NULL;
	return sonde_error_new("process %d has ended%s", options->pid,
			       birth ? ", and another has its pid now" : "");
}

static struct sonde_error *record(const struct sonde_job_options *job, int fd)
{
	SONDE_SCOPED(recorder) recorder = { fd };
	struct sonde_session_options options = {
		.targets.pids = { &(int64_t){ job->pid }, 1 },
		.engine = job->engine,
		.triggers = *job->triggers,
		.stop_fd = -1,
		.name = job->name[0] ? job->name : NULL,
		.has_started = tell_started,
		.notices = { tell_notice, &recorder },
	};
	SONDE_TRY(check_identity(job));
	SONDE_AUTO(sonde_session) session = NULL;
	SONDE_TRY(sonde_session_open(&options, &session));
	SONDE_TRY(check_identity(job));
	SONDE_TRY(sonde_output_file_create_in(job->folder, job->name,
					      sonde_session_subject(session), &recorder.file));
	recorder.writer = sonde_capture_writer_create(recorder.file.fd);
	struct sonde_error *error =
		sonde_session_record(session, (struct sonde_sink){ flush, &recorder });
	if (!sonde_session_has_started(session))
		sonde_output_file_discard(&recorder.file);
	return error;
}

static _Noreturn void run_child(const struct sonde_job_options *options, pid_t parent, int fd)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	struct sonde_error *error = record(options, fd);
	tell(fd, error ? FAILED : COMPLETE, error ? error->message : "");
	_exit(EXIT_SUCCESS);
}

struct sonde_error *sonde_job_start(const struct sonde_job_options *options,
				    struct sonde_notices notices, struct sonde_job *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return sonde_error_os(errno, "cannot start a recorder");
	pid_t parent = getpid(), pid = fork();
	int code = errno;
	if (pid == 0) {
		close(ends[0]);
		run_child(options, parent, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return sonde_error_os(code, "cannot start a recorder");
	}
	*ret = (struct sonde_job){ pid, ends[0], .notices = notices };
	while (ret->pid && !ret->path)
		sonde_job_listen(ret);
	return ret->path ? NULL : SONDE_MOVE(ret->error);
}

static void reap(struct sonde_job *job)
{
	int status = 0;
	close(job->fd);
	TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0));
	job->pid = 0;
	if (!job->is_complete && !job->error)
		job->error = sonde_error_new(
			"the recorder ended early%s%s", WIFSIGNALED(status) ? ": " : "",
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
}

void sonde_job_listen(struct sonde_job *job)
{
	char message[MAX_MESSAGE];
	ssize_t size = TEMP_FAILURE_RETRY(recv(job->fd, message, sizeof message - 1, 0));
	if (size <= 0) {
		reap(job);
		return;
	}
	message[size] = '\0';
	if (message[0] == NOTICE)
		sonde_notify(job->notices, "%s", message + 1);
	else if (message[0] == STARTED)
		job->path = sonde_strdup(message + 1);
	else if (message[0] == FAILED)
		job->error = sonde_error_new("%s", message + 1);
	else
		job->is_complete = true;
}

struct sonde_error *sonde_job_stop(struct sonde_job *job)
{
	if (job->pid)
		kill(job->pid, SIGTERM);
	while (job->pid)
		sonde_job_listen(job);
	return sonde_error_advise(SONDE_MOVE(job->error), "What was recorded until then is in %s",
				  job->path);
}

void sonde_job_deinit(struct sonde_job *job)
{
	sonde_error_destroy(job->error);
	free(job->path);
	*job = (struct sonde_job){ 0 };
}
