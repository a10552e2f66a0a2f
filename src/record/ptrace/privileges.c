#include "record/ptrace/privileges.h"
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_file_of(int32_t tid, const char *name)
{
	SONDE_AUTO_FREE char *path = sonde_format("/proc/%d/%s", tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/// The path that it was run by keeps the process's name right. It will not do for a script, whose
/// interpreter has been put into the arguments, nor if it led through a descriptor now closed.
static bool names_program(int32_t tid, const char *path)
{
	SONDE_AUTO_FREE char *program_path = sonde_format("/proc/%d/exe", tid);
	SONDE_AUTO_FREE char *seen_path =
		sonde_format("/proc/%d/%s/%s", tid, path[0] == '/' ? "root" : "cwd", path);
	struct stat program, seen;
	return stat(program_path, &program) == 0 && stat(seen_path, &seen) == 0 &&
	       program.st_dev == seen.st_dev && program.st_ino == seen.st_ino;
}

static bool find_arguments(int32_t tid, uint64_t path_avma, struct sonde_second_exec *ret)
{
	static const char own_program[] = "/proc/self/exe";
	struct sonde_stopped_thread thread;
	struct sonde_sample_event sample = { 0 };
	if (!sonde_stopped_thread_read(tid, &thread))
		return false;
	sonde_stopped_thread_describe(&thread, &sample);
	SONDE_AUTO_FREE char *memory_path = sonde_format("/proc/%d/mem", tid);
	SONDE_AUTO_CLOSE int fd = open(memory_path, O_RDWR | O_CLOEXEC);
	uint64_t sp = sample.arch ? sample.registers.values[sample.arch->sp] : 0, count;
	char path[PATH_MAX] = "";
	if (!sp || pread(fd, &count, sizeof count, (off_t)sp) != sizeof count ||
	    pread(fd, path, sizeof path - 1, (off_t)path_avma) <= 0)
		return false;
	if (!names_program(tid, path)) {
		// The kernel starts a stack with more room than this, and the loader needs far
		// less.
		path_avma = sp - (96 << 10);
		if (pwrite(fd, own_program, sizeof own_program, (off_t)path_avma) !=
		    sizeof own_program)
			return false;
	}
	*ret = (struct sonde_second_exec){ path_avma, sp + sizeof count,
					   sp + (count + 2) * sizeof count };
	return true;
}

enum sonde_exec_outcome sonde_second_exec_begin(int32_t tid, struct sonde_second_exec *ret)
{
	if (geteuid() == 0)
		return SONDE_EXEC_ORDINARY;
	Elf64_auxv_t entries[64];
	SONDE_AUTO_CLOSE int fd = open_file_of(tid, "auxv");
	ssize_t size = fd < 0 ? -1 : read(fd, entries, sizeof entries);
	if (size < 0)
		return SONDE_EXEC_HIDDEN;
	uint64_t path_avma = 0;
	bool is_privileged = false;
	for (size_t i = 0; i < (size_t)size / sizeof *entries; i++) {
		is_privileged |= entries[i].a_type == AT_SECURE && entries[i].a_un.a_val;
		path_avma = entries[i].a_type == AT_EXECFN ? entries[i].a_un.a_val : path_avma;
	}
	if (!is_privileged)
		return SONDE_EXEC_ORDINARY;
	if (!find_arguments(tid, path_avma, ret))
		return SONDE_EXEC_HIDDEN;
	sonde_ptrace(PTRACE_SYSCALL, tid, 0, 0);
	return SONDE_EXEC_PRIVILEGED;
}

bool sonde_second_exec_follow(const struct sonde_second_exec *exec, struct sonde_stop stop)
{
	struct sonde_stopped_thread thread;
	if (stop.kind == SONDE_STOP_CALL && sonde_stopped_thread_read(stop.tid, &thread) &&
	    sonde_replace_call_with_exec(&thread, exec->path_avma, exec->arguments_avma,
					 exec->environment_avma))
		return sonde_ptrace(PTRACE_DETACH, stop.tid, 0, 0);
	sonde_ptrace(stop.kind == SONDE_STOP_GROUP ? PTRACE_LISTEN : PTRACE_SYSCALL, stop.tid, 0,
		     stop.kind == SONDE_STOP_SIGNAL ? (uintptr_t)stop.signal : 0);
	return false;
}
