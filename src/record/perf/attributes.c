#include "record/perf/attributes.h"
#include "record/proc.h"
#include <errno.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/// A record's size has 16 bits. The kernel trims the copy to fit.
enum { MAX_STACK_COPY = 65528 };
/// PERF_FORMAT_LOST, which headers before Linux 6.0 lack.
enum { FORMAT_LOST = 1 << 4 };

int sonde_perf_open(const struct perf_event_attr *attributes, int32_t tid, int cpu)
{
	struct perf_event_attr copy = *attributes; // the kernel may write to it
	return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr sonde_perf_idle_attributes(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(struct perf_event_attr),
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = true,
					 .exclude_hv = true,
					 .use_clockid = true,
					 .clockid = CLOCK_MONOTONIC };
}

static bool is_accepted(struct perf_event_attr attributes)
{
	attributes.disabled = true;
	SONDE_AUTO_CLOSE int fd = sonde_perf_open(&attributes, 0, -1);
	return fd >= 0;
}

static struct sonde_error *explain_refusal(int code)
{
	struct sonde_error *error = sonde_error_os(code, "cannot use perf events");
	int64_t paranoid = sonde_proc_setting("kernel/perf_event_paranoid", 0);
	if (code == EMFILE || code == ENFILE)
		return sonde_error_advise(error, "Raise the limit on open files: ulimit -n 4096");
	if ((code == EACCES || code == EPERM) && paranoid > 2)
		return sonde_error_advise(
			error,
			"kernel.perf_event_paranoid is %d, which allows them only to root. To profile your own programs, run:\n"
			"  sudo sysctl kernel.perf_event_paranoid=2",
			(int)paranoid);
	if (code == EACCES || code == EPERM || code == ENOSYS)
		return sonde_error_advise(
			error,
			"A container or security policy denies perf_event_open, or the kernel lacks it. In Docker, add --cap-add PERFMON.");
	return sonde_error_advise(error, "sonde needs Linux 4.4 or later, with perf events.");
}

static struct perf_event_attr sampler_attributes(const struct sonde_arch *arch, int64_t period_ns)
{
	struct perf_event_attr sampler = sonde_perf_idle_attributes();
	sampler.config = PERF_COUNT_SW_CPU_CLOCK;
	sampler.sample_period = (uint64_t)period_ns;
	sampler.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			      PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	sampler.sample_regs_user = arch->perf_register_mask;
	sampler.sample_stack_user = MAX_STACK_COPY;
	sampler.disabled = sampler.inherit = true;
	return sampler;
}

static struct perf_event_attr tracker_attributes(void)
{
	struct perf_event_attr tracker = sonde_perf_idle_attributes();
	tracker.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	tracker.sample_id_all = tracker.inherit = true;
	tracker.mmap = tracker.mmap2 = tracker.comm = tracker.comm_exec = tracker.task = true;
	return tracker;
}

static void take_if_accepted(struct perf_event_attr *attributes, struct perf_event_attr better)
{
	if (is_accepted(better))
		*attributes = better;
}

struct sonde_error *sonde_perf_choose_attributes(int64_t period_ns, bool starts_at_exec,
						 struct sonde_perf_attributes *ret)
{
	struct utsname system = { 0 };
	uname(&system);
	ret->arch = sonde_arch_named(system.machine);
	if (!ret->arch)
		return sonde_error_new("sonde cannot record on %s machines", system.machine);
	ret->sampler = sampler_attributes(ret->arch, period_ns);
	ret->tracker = tracker_attributes();
	if (!is_accepted(ret->sampler))
		return explain_refusal(errno);

	struct perf_event_attr better = ret->sampler;
	better.exclude_kernel = false;
	better.exclude_callchain_user = true;
	better.sample_type |= PERF_SAMPLE_CALLCHAIN;
	take_if_accepted(&ret->sampler, better);
	better = ret->sampler;
	better.read_format = FORMAT_LOST;
	take_if_accepted(&ret->sampler, better);
	better = ret->tracker;
	better.build_id = true; // Linux 5.12
	take_if_accepted(&ret->tracker, better);

	ret->tracker.disabled = starts_at_exec;
	ret->tracker.enable_on_exec = ret->sampler.enable_on_exec = starts_at_exec;
	return NULL;
}
