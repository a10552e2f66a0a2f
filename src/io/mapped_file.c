#include "io/mapped_file.h"
#include "base/alloc.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/// The signal handler walks these without a lock, so they are reused and never freed.
struct guarded_range {
	/// `start` is 0 in an unused range. It is set last and cleared first.
	_Atomic uintptr_t start, end;
	atomic_bool has_faulted;
	struct guarded_range *next, *next_unused;
};

struct sonde_mapped_file {
	void *bytes;
	struct stat status;
	struct guarded_range *range;
	/// -1 when descriptors are scarce. Changes are then seen through `path`, if that is known.
	int fd;
	char *path;
};

static struct guarded_range *_Atomic ranges;
static struct guarded_range *unused_ranges;
static pthread_mutex_t ranges_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction previous_action;
static uintptr_t page_size;
static atomic_size_t kept_descriptors;

static bool replace_with_zeros(uintptr_t address)
{
	for (struct guarded_range *range = ranges; range; range = range->next) {
		uintptr_t start = range->start, end = range->end;
		if (start == 0 || address < start || address >= end || start != range->start)
			continue;
		uintptr_t page = address & ~(page_size - 1);
		range->has_faulted = true;
		return mmap((void *)page, end - page, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
	}
	return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	bool is_fault = info->si_code > 0;
	bool is_ours = is_fault && replace_with_zeros((uintptr_t)info->si_addr);
	errno = saved_errno;
	if (is_ours || (!is_fault && previous_action.sa_handler == SIG_IGN))
		return;
	if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (previous_action.sa_flags & SA_SIGINFO) {
		previous_action.sa_sigaction(number, info, context);
	} else {
		previous_action.sa_handler(number);
	}
}

/// Checks each time, since a library may have put back the action that it once saw.
static void install_handler(void)
{
	struct sigaction current, ours = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	sigaction(SIGBUS, NULL, &current);
	if (current.sa_sigaction == on_bus_error)
		return;
	page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
	previous_action = current;
	sigaction(SIGBUS, &ours, NULL);
}

static struct guarded_range *guard(const void *bytes, size_t size)
{
	pthread_mutex_lock(&ranges_lock);
	install_handler();
	struct guarded_range *range = unused_ranges;
	if (range) {
		unused_ranges = range->next_unused;
	} else {
		range = SONDE_NEW(struct guarded_range);
		range->next = ranges;
		ranges = range;
	}
	range->has_faulted = false;
	range->end = (uintptr_t)bytes + size;
	range->start = (uintptr_t)bytes;
	pthread_mutex_unlock(&ranges_lock);
	return range;
}

static void stop_guarding(struct guarded_range *range)
{
	pthread_mutex_lock(&ranges_lock);
	range->start = 0;
	range->next_unused = unused_ranges;
	unused_ranges = range;
	pthread_mutex_unlock(&ranges_lock);
}

/// Mappings get an eighth of the descriptor limit at most: other work cannot do without.
static int keep_descriptor(int fd)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || kept_descriptors >= limit.rlim_cur / 8)
		return -1;
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	if (copy >= 0)
		kept_descriptors++;
	return copy;
}

struct sonde_error *sonde_mapped_file_open(int fd, struct sonde_mapped_file **ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return sonde_error_os(errno, "cannot read the file's size");
	if (!S_ISREG(status.st_mode))
		return sonde_error_new("not a regular file");
	size_t size = (size_t)status.st_size;
	void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (bytes == MAP_FAILED)
		return sonde_error_os(errno, "cannot map the file");

	struct sonde_mapped_file *file = SONDE_NEW(struct sonde_mapped_file);
	file->bytes = bytes;
	file->status = status;
	file->range = guard(bytes, size);
	file->fd = keep_descriptor(fd);
	if (file->fd < 0) {
		SONDE_AUTO_FREE char *link = sonde_format("/proc/self/fd/%d", fd);
		file->path = realpath(link, NULL);
	}
	*ret = file;
	return NULL;
}

void sonde_mapped_file_destroy(struct sonde_mapped_file *file)
{
	if (!file)
		return;
	stop_guarding(file->range);
	if (file->bytes)
		munmap(file->bytes, (size_t)file->status.st_size);
	if (file->fd >= 0) {
		close(file->fd);
		kept_descriptors--;
	}
	free(file->path);
	free(file);
}

struct sonde_cursor sonde_mapped_file_bytes(const struct sonde_mapped_file *file)
{
	return sonde_cursor_over(file->bytes, (size_t)file->status.st_size);
}

bool sonde_mapped_file_has_changed(const struct sonde_mapped_file *file)
{
	if (file->range->has_faulted)
		return true;
	const struct stat *then = &file->status;
	struct stat now;
	if (file->fd >= 0 ? fstat(file->fd, &now) < 0 : !file->path || stat(file->path, &now) < 0)
		return false;
	return now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}
