// record/ptrace/task_files.h: the files of /proc that a tracer reads about a thread, some of them a
// thousand times a second.
#pragma once
#include "unwind/tasks.h"

/// One of a thread's files or, if its tid is 0, of its process's.
struct sonde_task_file {
	struct sonde_task_id task;
	const char *name;
	/// One more than its descriptor while it is kept open, which only a few hundred are.
	int kept;
};

/// Returns -1 or a descriptor, for sonde_task_file_done().
int sonde_task_file_open(struct sonde_task_file *file);
void sonde_task_file_done(const struct sonde_task_file *file, int fd);
void sonde_task_file_close(struct sonde_task_file *file);

/// What the scheduler has counted. While a thread runs or waits for a CPU, the figures lag.
struct sonde_task_times {
	int64_t running_ns, runnable_ns;
	/// How often it was given a CPU. 0 if it is gone, or the kernel counts nothing.
	int64_t turns;
};

/// From "schedstat".
struct sonde_task_times sonde_task_file_times(struct sonde_task_file *file);
struct sonde_task_times sonde_task_times_of(int32_t tid);

struct sonde_task_state {
	/// As ps shows it; 0 if it is gone.
	char letter;
	char name[16];
	int32_t cpu;
	int64_t page_faults;
};

/// From "stat".
struct sonde_task_state sonde_task_file_state(struct sonde_task_file *file);

struct sonde_task_standing {
	/// `pid` is 0 if it is gone. `tracer_tid` is 0 if nothing traces it.
	int32_t pid, parent_pid, tracer_tid;
	/// Bit 0 is for signal 1.
	uint64_t blocked_signals, caught_signals;
};

struct sonde_task_standing sonde_task_standing_of(int32_t tid);
/// Whether the process has the runtime of AddressSanitizer or LeakSanitizer, whose leak check
/// fails if anything else traces it. `maps` is the text of its mappings.
bool sonde_maps_show_leak_checker(const char *maps);
