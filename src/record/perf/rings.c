#include "record/perf/rings.h"
#include "base/clock.h"
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	MIN_RING_SIZE = 2 * SONDE_PERF_SAMPLE_SIZE,
	USUAL_RING_SIZE = 4 << 20,
	MAX_RING_SIZE = 16 << 20,
	MAX_TOTAL_RING_SIZE = 256 << 20,
	MAX_TRACKER_RING_SIZE = 256 << 10,
	MAX_SWITCH_RING_SIZE = 2 << 20,
};

/// How long the draining thread may be kept from running before samples are lost.
#define RING_SPAN_NS (50 * SONDE_MILLISECOND)
/// Other events than the clock come in bursts.
#define BURST_GAP_NS (100 * SONDE_MICROSECOND)

int64_t sonde_perf_expected_gap_ns(const struct sonde_triggers *triggers)
{
	const struct sonde_trigger *clock = sonde_triggers_clock(triggers);
	int64_t gap_ns = clock ? SONDE_MIN(clock->period, SONDE_SECOND) : SONDE_SECOND;
	return clock && triggers->count == 1 ? gap_ns : SONDE_MIN(gap_ns, BURST_GAP_NS);
}

void sonde_perf_cpus_deinit(struct sonde_perf_cpus *cpus)
{
	sonde_vector_each(cpu, cpus) {
		sonde_ring_close(&cpu->samples);
		sonde_ring_close(&cpu->tracked);
		sonde_ring_close(&cpu->switches);
	}
	sonde_vector_deinit(cpus);
}

static int open_rings_of_size(struct sonde_perf_cpus *cpus, int cpu_count, size_t size,
			      bool has_switches)
{
	size_t tracker_size = SONDE_MIN(size / 16, MAX_TRACKER_RING_SIZE);
	tracker_size = SONDE_MAX(tracker_size, (size_t)getpagesize());
	for (int number = 0; number < cpu_count; number++) {
		struct sonde_perf_cpu cpu = { .number = number };
		int code = sonde_ring_open(number, size, &cpu.samples)
				   ?: sonde_ring_open(number, tracker_size, &cpu.tracked);
		if (code == 0 && has_switches)
			code = sonde_ring_open(number, SONDE_MIN(size / 2, MAX_SWITCH_RING_SIZE),
					       &cpu.switches);
		if (code == ENODEV) // offline
			continue;
		sonde_vector_push(cpus, cpu);
		if (code != 0) {
			sonde_perf_cpus_deinit(cpus);
			return code;
		}
	}
	return 0;
}

struct sonde_error *sonde_perf_advise_on_files(struct sonde_error *error)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return sonde_error_advise(
		error,
		"sonde needs two descriptors for each thread on each CPU, and may have %llu. Raise the hard limit (ulimit -Hn), or launch the program with sonde.",
		(unsigned long long)limit.rlim_max);
}

static size_t choose_size(const struct sonde_engine_options *options, int cpu_count)
{
	size_t size = options->buffer_size ? MIN_RING_SIZE : USUAL_RING_SIZE;
	while (size < options->buffer_size)
		size *= 2;
	if (options->buffer_size)
		return size;
	int64_t sample_count = RING_SPAN_NS / sonde_perf_expected_gap_ns(options->triggers);
	while (size < MAX_RING_SIZE && (int64_t)(size / SONDE_PERF_SAMPLE_SIZE) < sample_count)
		size *= 2;
	while (size > 8 * SONDE_PERF_SAMPLE_SIZE && size * (size_t)cpu_count > MAX_TOTAL_RING_SIZE)
		size /= 2;
	return size;
}

struct sonde_error *sonde_perf_cpus_open(struct sonde_perf_cpus *cpus,
					 const struct sonde_engine_options *options)
{
	int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF), code;
	size_t size = choose_size(options, cpu_count);
	// Locked memory is shared with the user's other recordings, so only trying tells.
	while ((code = open_rings_of_size(cpus, cpu_count, size, options->reports_switches)) ==
		       EPERM ||
	       code == ENOMEM) {
		if (size == MIN_RING_SIZE)
			return sonde_error_advise(
				sonde_error_new(
					"too little locked memory is left for the sample buffers"),
				"Raise the limit (ulimit -l 8192), or end your other recordings.");
		size /= 2;
	}
	if (code == 0 && size < options->buffer_size)
		sonde_notify(
			options->notices,
			"locked memory allows buffers of only %zu KiB; raise it with ulimit -l",
			size >> 10);
	if (code == 0)
		return NULL;
	struct sonde_error *error = sonde_error_os(code, "cannot make the sample buffers");
	return code == EMFILE ? sonde_perf_advise_on_files(error) : error;
}
