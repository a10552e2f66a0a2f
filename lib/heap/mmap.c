// Anonymous mappings that the program makes itself. They are few and dear, so all are reported.
// mmap and mmap64 are both defined here, so the header must not rename one to the other.
#undef _FILE_OFFSET_BITS
#include "next.h"
#include "sender.h"
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool has_reported;

static uint64_t whole_pages(size_t size)
{
	size_t page_size = (size_t)getpagesize();
	return (size + page_size - 1) & ~(page_size - 1);
}

/// What the allocator maps is counted when it hands it out.
static bool is_programs(const void *caller)
{
	return sender_lanes() && !next_is_in_allocator(caller);
}

static void report_unmap(void *address, size_t size, int64_t time_ns)
{
	if (has_reported)
		sender_send((struct sonde_heap_record){ SONDE_HEAP_UNMAP, .time_ns = time_ns,
							.address = (uintptr_t)address,
							.size = whole_pages(size) });
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	if (!next_find())
		return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
	void *mapped = next.mmap(addr, len, prot, flags, fd, offset);
	if (mapped == MAP_FAILED || !is_programs(__builtin_return_address(0)))
		return mapped;
	// Without any access, it only reserves addresses.
	if (flags & MAP_ANONYMOUS && prot != PROT_NONE) {
		has_reported = true;
		sender_send((struct sonde_heap_record){
			SONDE_HEAP_MAP, .address = (uintptr_t)mapped, .size = whole_pages(len) });
	} else if (flags & MAP_FIXED) {
		report_unmap(mapped, len, 0);
	}
	return mapped;
}

EXPORTED __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED int munmap(void *addr, size_t len)
{
	if (!next_find())
		return (int)syscall(SYS_munmap, addr, len);
	int64_t before_ns = sender_now_ns();
	int result = next.munmap(addr, len);
	if (result == 0 && is_programs(__builtin_return_address(0)))
		report_unmap(addr, len, before_ns);
	return result;
}

EXPORTED void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *wish = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
	va_end(rest);
	if (!next_find())
		return (void *)syscall(SYS_mremap, addr, old_len, new_len, flags, wish);
	int64_t before_ns = sender_now_ns();
	void *mapped = next.mremap(addr, old_len, new_len, flags, wish);
	if (mapped == MAP_FAILED || !has_reported || !is_programs(__builtin_return_address(0)))
		return mapped;
	report_unmap(addr, old_len, before_ns);
	sender_send((struct sonde_heap_record){ SONDE_HEAP_REMAP, .address = (uintptr_t)mapped,
						.size = whole_pages(new_len) });
	return mapped;
}
