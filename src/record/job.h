// record/job.h: a recording of one process, made by a child of ours. A session takes over signals,
// limits and priority for good, so this is how one program makes many.
#pragma once
#include "record/session.h"

struct sonde_job_options {
	int32_t pid;
	/// As in struct sonde_proc_status.
	uint64_t birth;
	/// The capture goes into `folder`, under a name that is made from `name`. If that is "", it
	/// is made from the program's name and the time.
	const char *folder, *name;
	const char *engine;
	const struct sonde_triggers *triggers;
};

/// All zeros is no job.
struct sonde_job {
	/// 0 once it has ended.
	pid_t pid;
	/// Until then, it becomes readable when sonde_job_listen() is due.
	int fd;
	/// The capture, once recording has begun.
	char *path;
	bool is_complete;
	struct sonde_error *error;
	struct sonde_notices notices;
};

/// Returns once samples are being taken. The caller has only one thread, blocks SIGTERM, and
/// deinitialises `*ret` in either case. The job ends if the caller dies.
SONDE_MUST_USE struct sonde_error *sonde_job_start(const struct sonde_job_options *options,
						   struct sonde_notices notices,
						   struct sonde_job *ret);
/// Passes on one notice, or learns that the job has ended.
void sonde_job_listen(struct sonde_job *job);
/// Waits until the capture is complete, and returns what went wrong at any time.
SONDE_MUST_USE struct sonde_error *sonde_job_stop(struct sonde_job *job);
/// It must have ended.
void sonde_job_deinit(struct sonde_job *job);
