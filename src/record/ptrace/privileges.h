// record/ptrace/privileges.h: the kernel withholds the privileges of a setuid program from a thread
// that an ordinary user traces. The cure is to let go of the thread and have it exec again.
#pragma once
#include "record/ptrace/tracer.h"

/// Where the new program's stack has what execve() takes.
struct sonde_second_exec {
	/// 0 if none is due.
	uint64_t path_avma;
	uint64_t arguments_avma, environment_avma;
};

enum sonde_exec_outcome {
	/// The thread is still at its stop.
	SONDE_EXEC_ORDINARY,
	/// It is too, and its program may not be read. If that is setuid, it has gone without.
	SONDE_EXEC_HIDDEN,
	/// It runs on to its first system call. Hand its stops to sonde_second_exec_follow().
	SONDE_EXEC_PRIVILEGED,
};

/// For a thread at SONDE_STOP_EXEC.
enum sonde_exec_outcome sonde_second_exec_begin(int32_t tid, struct sonde_second_exec *ret);
/// Deals with the stop. True once the thread is traced no more.
bool sonde_second_exec_follow(const struct sonde_second_exec *exec, struct sonde_stop stop);
