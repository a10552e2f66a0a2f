#include "record/perf/watch.h"
#include "base/clock.h"
#include "record/proc.h"
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	MIN_RING_SIZE = 2 * SONDE_PERF_SAMPLE_SIZE,
	USUAL_RING_SIZE = 4 << 20,
	MAX_RING_SIZE = 16 << 20,
	MAX_TOTAL_RING_SIZE = 256 << 20,
	MAX_TRACKER_RING_SIZE = 256 << 10,
	MAX_ATTACH_ROUNDS = 8,
};

/// How long the draining thread may be kept from running before samples are lost.
#define RING_SPAN_NS (50 * SONDE_MILLISECOND)

static void close_rings(struct sonde_perf_watch *watch)
{
	sonde_vector_each(cpu, &watch->cpus) {
		sonde_ring_close(&cpu->samples);
		sonde_ring_close(&cpu->tracked);
	}
	watch->cpus.count = 0;
}

static int open_rings_of_size(struct sonde_perf_watch *watch, int cpu_count, size_t size)
{
	size_t tracker_size = SONDE_MIN(size / 16, MAX_TRACKER_RING_SIZE);
	tracker_size = SONDE_MAX(tracker_size, (size_t)getpagesize());
	for (int number = 0; number < cpu_count; number++) {
		struct sonde_perf_cpu cpu = { .number = number };
		int code = sonde_ring_open(number, size, &cpu.samples)
				   ?: sonde_ring_open(number, tracker_size, &cpu.tracked);
		if (code == ENODEV) // offline
			continue;
		sonde_vector_push(&watch->cpus, cpu);
		if (code != 0) {
			close_rings(watch);
			return code;
		}
	}
	return 0;
}

static struct sonde_error *advise_on_files(struct sonde_error *error)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return sonde_error_advise(
		error,
		"sonde needs two descriptors for each thread on each CPU, and may have %llu. Raise the hard limit (ulimit -Hn), or launch the program with sonde.",
		(unsigned long long)limit.rlim_max);
}

static struct sonde_error *open_rings(struct sonde_perf_watch *watch, int64_t period_ns)
{
	int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t size = USUAL_RING_SIZE;
	while (size < MAX_RING_SIZE &&
	       (int64_t)(size / SONDE_PERF_SAMPLE_SIZE) < RING_SPAN_NS / period_ns)
		size *= 2;
	while (size > 8 * SONDE_PERF_SAMPLE_SIZE && size * (size_t)cpu_count > MAX_TOTAL_RING_SIZE)
		size /= 2;
	// Locked memory is shared with the user's other recordings, so only trying tells.
	int code;
	while ((code = open_rings_of_size(watch, cpu_count, size)) == EPERM || code == ENOMEM) {
		if (size == MIN_RING_SIZE)
			return sonde_error_advise(
				sonde_error_new(
					"too little locked memory is left for the sample buffers"),
				"Raise the limit (ulimit -l 8192), or end your other recordings.");
		size /= 2;
	}
	if (code == 0)
		return NULL;
	struct sonde_error *error = sonde_error_os(code, "cannot make the sample buffers");
	return code == EMFILE ? advise_on_files(error) : error;
}

/// A descriptor, or -1 with errno set.
static int open_event(const struct perf_event_attr *attributes, int32_t tid, int cpu,
		      const struct sonde_ring *ring)
{
	int fd = sonde_perf_open(attributes, tid, cpu);
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) {
		sonde_close_guard(&fd);
		return -1;
	}
	return fd;
}

/// Returns 0 or an errno value.
static int watch_thread(struct sonde_perf_watch *watch, int32_t tid)
{
	sonde_vector_each(cpu, &watch->cpus) {
		int fd = open_event(&watch->attributes.tracker, tid, cpu->number, &cpu->tracked);
		if (fd < 0)
			return errno;
		sonde_vector_push(&watch->trackers, fd);
		fd = open_event(&watch->attributes.sampler, tid, cpu->number, &cpu->samples);
		if (fd < 0)
			return errno;
		sonde_vector_push(&watch->samplers, fd);
	}
	return 0;
}

static struct sonde_error *explain_thread_failure(int code, int32_t pid)
{
	struct sonde_error *error = sonde_error_os(code, "cannot record process %d", pid);
	if (code == EMFILE || code == ENFILE)
		return advise_on_files(error);
	if (code == EACCES || code == EPERM)
		return sonde_error_advise(
			error,
			"It belongs to another user, or has changed its privileges. Run sonde with sudo.");
	return error;
}

/// Threads start while we attach, so the list is read until it holds no new ones.
static struct sonde_error *watch_process(struct sonde_perf_watch *watch, int32_t pid,
					 struct sonde_map *watched)
{
	for (int round = 0; round < MAX_ATTACH_ROUNDS; round++) {
		SONDE_AUTO_FREE struct sonde_tids tids = { 0 };
		sonde_proc_list_threads(pid, &tids);
		size_t before = watched->count;
		sonde_vector_each(tid, &tids) {
			if (sonde_map_get(watched, (uint32_t)*tid))
				continue;
			sonde_map_set(watched, (uint32_t)*tid, 1);
			watch->may_overlap |= round > 0;
			int code = watch_thread(watch, *tid);
			if (code != 0 && code != ESRCH)
				return explain_thread_failure(code, pid);
		}
		if (watched->count == before)
			break;
	}
	return NULL;
}

struct sonde_error *sonde_perf_watch_open(struct sonde_perf_watch *watch,
					  const struct sonde_engine_options *options)
{
	SONDE_TRY(sonde_perf_choose_attributes(options->period_ns, options->starts_at_exec,
					       &watch->attributes));
	SONDE_TRY(open_rings(watch, options->period_ns));
	if (options->starts_at_exec) {
		int code = watch_thread(watch, options->pids[0]);
		return code ? explain_thread_failure(code, options->pids[0]) : NULL;
	}
	SONDE_SCOPED(sonde_map) watched = { 0 };
	for (size_t i = 0; i < options->pid_count; i++)
		SONDE_TRY(watch_process(watch, options->pids[i], &watched));
	if (watch->samplers.count == 0)
		return explain_thread_failure(ESRCH, options->pids[0]);
	return NULL;
}

void sonde_perf_watch_deinit(struct sonde_perf_watch *watch)
{
	sonde_vector_each(fd, &watch->samplers)
		close(*fd);
	sonde_vector_each(fd, &watch->trackers)
		close(*fd);
	close_rings(watch);
	sonde_vector_deinit(&watch->samplers);
	sonde_vector_deinit(&watch->trackers);
	sonde_vector_deinit(&watch->cpus);
}
