#include "sender.h"
#include "stack.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	NAP_NS = 200 * 1000,
	/// A recorder that is silent for this long is dead or stopped, and is not waited for.
	SILENCE_NS = 1000 * 1000 * 1000,
	PAGE_SIZE = 4096,
};

static struct sonde_heap_lanes *lanes;
static _Atomic unsigned load_count = 1, listed_load_count;

/// The kernel zeroes it in a child, however that was forked.
static struct process {
	_Atomic int32_t pid;
	/// It is in another pid namespace, so its ids would name others.
	atomic_bool is_foreign;
} * process;

static THREAD_LOCAL struct {
	int32_t pid, tid;
	unsigned lane;
} self;

int64_t sender_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// System calls are made directly, since their wrappers may be interposed or cancel the thread.
static void *map(size_t size, int flags, long fd)
{
	return (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0L);
}

void sender_connect(void)
{
	const char *path = getenv(SONDE_HEAP_VARIABLE);
	long fd = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
	if (fd < 0)
		return;
	struct stat file;
	bool fits = fstat((int)fd, &file) == 0 && file.st_size == sizeof *lanes;
	struct sonde_heap_lanes *found = fits ? map(sizeof *lanes, MAP_SHARED, fd) : MAP_FAILED;
	syscall(SYS_close, fd);
	if (found == MAP_FAILED || found->magic != SONDE_HEAP_MAGIC)
		return;
	process = map(PAGE_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (process == MAP_FAILED || madvise(process, PAGE_SIZE, MADV_WIPEONFORK) != 0)
		return;
	madvise(found, sizeof *found, MADV_DONTDUMP);
	stack_note_first_thread();
	found->programs++;
	lanes = found;
}

struct sonde_heap_lanes *sender_lanes(void)
{
	return lanes && !lanes->is_closed ? lanes : NULL;
}

static bool know_self(void)
{
	if (process->pid == 0) {
		struct stat space;
		process->is_foreign = stat("/proc/self/ns/pid", &space) == 0 &&
				      space.st_ino != lanes->pid_namespace;
		lanes->foreign_processes += process->is_foreign;
		process->pid = getpid();
	}
	if (self.pid != process->pid) {
		self.tid = (int32_t)syscall(SYS_gettid);
		self.pid = process->pid;
	}
	return !process->is_foreign;
}

/// A thread that was killed while it wrote has published nothing, so its lane can be taken over.
static bool try_lock(struct sonde_heap_lane *lane, bool looks_for_dead)
{
	int32_t owner = atomic_load_explicit(&lane->owner, memory_order_relaxed);
	if (owner != 0 && !(looks_for_dead && kill(owner, 0) != 0 && errno == ESRCH))
		return false;
	return atomic_compare_exchange_strong(&lane->owner, &owner, self.tid);
}

static void unlock(struct sonde_heap_lane *lane)
{
	atomic_store_explicit(&lane->owner, 0, memory_order_release);
}

/// A locked lane with room, or NULL.
static struct sonde_heap_lane *claim_lane(size_t size)
{
	for (int64_t since_ns = 0; !lanes->is_closed;) {
		for (unsigned i = 0; i < SONDE_HEAP_LANE_COUNT; i++, self.lane++) {
			struct sonde_heap_lane *lane =
				&lanes->lanes[self.lane % SONDE_HEAP_LANE_COUNT];
			if (!try_lock(lane, since_ns != 0))
				continue;
			if (lane->head - lane->tail <= SONDE_HEAP_LANE_SIZE - size)
				return lane;
			unlock(lane);
		}
		int64_t now_ns = sender_now_ns();
		since_ns = since_ns ?: now_ns;
		if (now_ns - lanes->heartbeat_ns > SILENCE_NS ||
		    now_ns - since_ns > 5L * SILENCE_NS)
			break;
		syscall(SYS_nanosleep, &(struct timespec){ 0, NAP_NS }, NULL);
	}
	return NULL;
}

static void find_room(struct sonde_heap_lane *lane, uint64_t position, size_t size,
		      struct iovec ret[2])
{
	size_t offset = position % SONDE_HEAP_LANE_SIZE, left = SONDE_HEAP_LANE_SIZE - offset;
	ret[0] = (struct iovec){ lane->bytes + offset, size < left ? size : left };
	ret[1] = (struct iovec){ lane->bytes, size - ret[0].iov_len };
}

static void put(struct sonde_heap_lane *lane, uint64_t position, const void *bytes, size_t size)
{
	struct iovec room[2];
	find_room(lane, position, size, room);
	memcpy(room[0].iov_base, bytes, room[0].iov_len);
	memcpy(room[1].iov_base, (const uint8_t *)bytes + room[0].iov_len, room[1].iov_len);
}

static void publish(struct sonde_heap_lane *lane, struct sonde_heap_record *record)
{
	uint64_t head = lane->head;
	record->pid = self.pid;
	record->tid = self.tid;
	record->time_ns = record->time_ns ?: sender_now_ns();
	put(lane, head, record, sizeof *record);
	atomic_store_explicit(&lane->head, head + sizeof *record + record->stack_size,
			      memory_order_release);
	unlock(lane);
}

/// `registers` is NULL for a record without a stack.
static bool write_record(struct sonde_heap_record *record,
			 const struct sonde_heap_registers *registers)
{
	size_t stack_size = registers ? stack_size_above(registers->sp) : 0;
	struct sonde_heap_lane *lane = claim_lane(sizeof *record + sizeof *registers + stack_size);
	if (!lane)
		return false;
	if (registers) {
		uint64_t body = lane->head + sizeof *record;
		struct iovec room[2];
		put(lane, body, registers, sizeof *registers);
		find_room(lane, body + sizeof *registers, stack_size, room);
		record->stack_size = sizeof *registers + stack_copy(registers->sp, self.tid, room);
	}
	publish(lane, record);
	return true;
}

void sender_note_loading(void)
{
	load_count++;
}

static void list_code(void)
{
	unsigned count = load_count;
	if (count == listed_load_count)
		return;
	struct sonde_heap_record record = { SONDE_HEAP_LIST_CODE };
	struct sonde_heap_lane *lane = claim_lane(sizeof record + SONDE_HEAP_MAX_STACK_SIZE + 8);
	if (!lane)
		return;
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	uint64_t body = lane->head + sizeof record;
	size_t size = 0;
	for (long got = fd >= 0; got > 0; size += got > 0 ? (size_t)got : 0) {
		struct iovec room[2];
		find_room(lane, body + size, SONDE_HEAP_MAX_STACK_SIZE - size, room);
		got = syscall(SYS_readv, fd, room, 2);
	}
	syscall(SYS_close, fd);
	put(lane, body + size, &(uint64_t){ 0 }, sizeof(uint64_t));
	record.stack_size = (uint32_t)((size + 7) & ~(size_t)7);
	publish(lane, &record);
	listed_load_count = count;
}

bool sender_send(struct sonde_heap_record record)
{
	bool is_release = record.action >= SONDE_HEAP_FREE, is_sent = false;
	if (!sender_lanes() || !(is_release || lanes->wants_allocations))
		return false;
	int saved_errno = errno;
	if (know_self()) {
		if (!is_release && lanes->wants_code)
			list_code();
		struct sonde_heap_registers registers = { 0 };
		stack_save_registers(&registers);
		is_sent = write_record(&record, is_release ? NULL : &registers);
		if (!is_sent)
			atomic_fetch_add(
				is_release ? &lanes->lost_releases : &lanes->lost_allocations, 1);
	}
	errno = saved_errno;
	return is_sent;
}
