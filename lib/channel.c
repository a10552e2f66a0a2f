#include "channel.h"
#include "sonde.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/// Between a tenth and half of a second, whichever the clock.
#define CHECK_INTERVAL_TICKS (UINT64_C(1) << 29)
/// How many checks a recorder gets to come for a file that was left at its door.
enum { DOOR_PATIENCE = 20 };

static const uint32_t always_off = SONDE_SPAN_OFF;
const volatile uint32_t *sonde_private_state = &always_off;
struct sonde_channel sonde_channel;

static struct {
	int fd;
	struct stat identity;
	void *announcement;
	_Atomic uint32_t last_heartbeat;
	_Atomic int patience;
} file;

/// The kernel keeps time by the counter only if it is steady, and the same on every CPU.
static bool kernel_trusts_tsc(void)
{
#ifdef __x86_64__
	char name[8] = "";
	int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
		      O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool is_tsc = read(fd, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
	close(fd);
	return is_tsc;
#else
	return false;
#endif
}

/// Daemons close descriptors that they do not know, and then use the numbers again.
static bool has_descriptor(void)
{
	struct stat status;
	return fstat(file.fd, &status) == 0 && status.st_ino == file.identity.st_ino &&
	       status.st_dev == file.identity.st_dev;
}

static void *announce(pid_t tid)
{
	off_t message = (off_t)file.fd << SONDE_SPAN_FD_SHIFT | (off_t)tid << SONDE_SPAN_TID_SHIFT;
	return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.fd, message);
}

void sonde_channel_announce_thread(pid_t tid)
{
	int saved_errno = errno;
	void *page = has_descriptor() ? announce(tid) : MAP_FAILED;
	if (page != MAP_FAILED)
		munmap(page, 1);
	errno = saved_errno;
}

/// -1 on failure.
static int create_file(void)
{
	// Growing a file beyond the limit would end the program.
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
	    limit.rlim_cur < sizeof(struct sonde_span_buffer))
		return -1;
	int fd = memfd_create(SONDE_SPAN_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int standard_fd = fd;
		fd = fcntl(standard_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(standard_fd);
	}
	struct flock lock = { .l_type = F_RDLCK, .l_start = SONDE_SPAN_LOCK_WRITER, .l_len = 1 };
	if (fd < 0 || (ftruncate(fd, sizeof(struct sonde_span_buffer)) == 0 &&
		       fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
		       fcntl(fd, F_OFD_SETLK, &lock) == 0 && fstat(fd, &file.identity) == 0))
		return fd;
	close(fd);
	return -1;
}

static bool send_file(int socket_fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof file.fd)];
	} control = { .bytes = "" };
	control.header.cmsg_len = CMSG_LEN(sizeof file.fd);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &file.fd, sizeof file.fd);
	struct msghdr message = { .msg_iov = &(struct iovec){ (char[1]){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof control };
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL) == 1;
}

static bool leave_at_door(uint64_t door)
{
	int fd = door ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
	if (fd < 0)
		return false;
	struct sockaddr_un address;
	socklen_t size = sonde_door_address(door, &address);
	struct ucred peer;
	// Once a recorder has ended, anyone can take its address.
	bool is_left =
		connect(fd, (struct sockaddr *)&address, size) == 0 &&
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 &&
		(peer.uid == 0 || peer.uid == geteuid()) && send_file(fd);
	close(fd);
	return is_left;
}

static void open_buffer(uint64_t door)
{
	file.fd = create_file();
	if (file.fd < 0)
		return;
	struct sonde_span_buffer *buffer =
		mmap(NULL, sizeof *buffer, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);
	if (buffer == MAP_FAILED) {
		close(file.fd);
		return;
	}
	madvise(buffer, sizeof *buffer, MADV_DONTDUMP);
	buffer->version = SONDE_SPAN_VERSION;
	buffer->clock = sonde_channel.uses_tsc ? SONDE_SPAN_CLOCK_TSC : SONDE_SPAN_CLOCK_MONOTONIC;
	buffer->birth_ticks = sonde_channel_ticks();
	bool is_expected = leave_at_door(door);
	buffer->state = is_expected ? SONDE_SPAN_ON : SONDE_SPAN_TENTATIVE;
	buffer->door = is_expected ? door : 0;
	file.patience = is_expected ? DOOR_PATIENCE : 0;
	file.last_heartbeat = 0;
	sonde_channel.next_check_ticks = buffer->birth_ticks + CHECK_INTERVAL_TICKS;
	sonde_channel.buffer = buffer;
	sonde_private_state = (const volatile uint32_t *)&buffer->state;
	file.announcement = announce(0);
}

void sonde_channel_open(void)
{
	int saved_errno = errno;
	const char *door = secure_getenv(SONDE_DOOR_VARIABLE);
	if (!door || strcmp(door, "none") != 0) {
		sonde_channel.uses_tsc = kernel_trusts_tsc();
		open_buffer(door ? strtoull(door, NULL, 16) : 0);
	}
	errno = saved_errno;
}

void sonde_channel_reopen(void)
{
	struct sonde_span_buffer *parents = sonde_channel.buffer;
	if (!parents)
		return;
	int saved_errno = errno;
	uint64_t door = parents->state == SONDE_SPAN_ON ? parents->door : 0;
	sonde_private_state = &always_off;
	sonde_channel.buffer = NULL;
	munmap(parents, sizeof *parents);
	if (file.announcement != MAP_FAILED)
		munmap(file.announcement, 1);
	if (has_descriptor())
		close(file.fd);
	open_buffer(door);
	errno = saved_errno;
}

static bool has_reader(void)
{
	int saved_errno = errno;
	struct flock lock = { .l_type = F_WRLCK, .l_start = SONDE_SPAN_LOCK_READER, .l_len = 1 };
	bool is_locked = has_descriptor() && fcntl(file.fd, F_OFD_GETLK, &lock) == 0 &&
			 lock.l_type != F_UNLCK;
	errno = saved_errno;
	return is_locked;
}

void sonde_channel_check(uint64_t ticks)
{
	struct sonde_span_buffer *buffer = sonde_channel.buffer;
	uint64_t due_ticks = sonde_channel.next_check_ticks;
	if (ticks < due_ticks ||
	    !atomic_compare_exchange_strong(&sonde_channel.next_check_ticks, &due_ticks,
					    ticks + CHECK_INTERVAL_TICKS))
		return;
	uint32_t heartbeat = buffer->heartbeat;
	if (atomic_exchange(&file.last_heartbeat, heartbeat) != heartbeat)
		file.patience = 0;
	else if (file.patience > 0)
		file.patience--;
	else if (!has_reader())
		// A recorder that comes at this very moment turns it on again with its next beat.
		buffer->state = SONDE_SPAN_OFF;
}
