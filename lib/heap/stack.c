#include "stack.h"
#include "sender.h"
#include <pthread.h>
#include <string.h>

enum {
	/// Farther than this from its top, a thread is taken to be on some other stack.
	GREATEST_DEPTH = 8 << 20,
	OTHER_STACK_SIZE = 64 << 10,
	PAGE_SIZE = 4096,
};

extern void *first_stack_top __asm__("__libc_stack_end");
static pthread_t first_thread;
/// How much below the top has been read without a fault.
static THREAD_LOCAL size_t proven_depth;

void stack_note_first_thread(void)
{
	first_thread = pthread_self();
}

/// glibc keeps a later thread's descriptor just above its stack. Asking it could deadlock.
static uint64_t depth_of(uint64_t sp)
{
	pthread_t thread = pthread_self();
	return (thread == first_thread ? (uintptr_t)first_stack_top : (uintptr_t)thread) - sp;
}

size_t stack_size_above(uint64_t sp)
{
	uint64_t depth = depth_of(sp);
	if (depth > GREATEST_DEPTH)
		return OTHER_STACK_SIZE;
	return depth < SONDE_HEAP_MAX_STACK_SIZE ? depth & ~UINT64_C(7) : SONDE_HEAP_MAX_STACK_SIZE;
}

size_t stack_copy(uint64_t sp, int32_t tid, const struct iovec room[2])
{
	size_t size = room[0].iov_len + room[1].iov_len, depth = depth_of(sp);
	if (depth > proven_depth) {
		// This may be a coroutine's stack, or a signal's, with a hole above it.
		ssize_t copied =
			process_vm_readv(tid, room, 2, &(struct iovec){ (void *)sp, size }, 1, 0);
		if (copied > 0 && (size_t)copied == depth)
			proven_depth = depth;
		if (copied > 0)
			return (size_t)copied & ~(size_t)7;
		size_t in_page = PAGE_SIZE - sp % PAGE_SIZE;
		size = size < in_page ? size : in_page;
	}
	size_t first = size < room[0].iov_len ? size : room[0].iov_len;
	memcpy(room[0].iov_base, (const void *)sp, first);
	memcpy(room[1].iov_base, (const void *)(sp + first), size - first);
	return size;
}
