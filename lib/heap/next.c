#include "next.h"
#include "sampler.h"
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

// Before glibc 2.34, dlsym itself allocates. It gets NULL, which it is made to cope with.
static void *first_malloc(size_t size)
{
	return next_find() ? next.malloc(size) : NULL;
}

static void first_free(void *block)
{
	if (next_find())
		next.free(block);
}

static void *first_calloc(size_t count, size_t size)
{
	return next_find() ? next.calloc(count, size) : NULL;
}

static void *first_realloc(void *block, size_t size)
{
	return next_find() ? next.realloc(block, size) : NULL;
}

struct next next = { first_malloc, first_free, first_calloc, first_realloc };
/// Starting a thread allocates, so there is only one until this is FOUND.
static enum { UNSOUGHT, SEEKING, FOUND } state;
static uintptr_t allocator_start, allocator_size;
uintptr_t next_loader_start;

static int note_allocator(struct dl_phdr_info *object, size_t size, void *code)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && (uintptr_t)code - start < segment->p_memsz) {
			allocator_start = start;
			allocator_size = segment->p_memsz;
			return 1;
		}
	}
	return 0;
}

bool next_is_in_allocator(const void *code)
{
	return (uintptr_t)code - allocator_start < allocator_size;
}

#define FIND(name) .name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)

bool next_find(void)
{
	if (LIKELY(state != UNSOUGHT))
		return state == FOUND;
	state = SEEKING;
	int saved_errno = errno;
	next = (struct next){ FIND(malloc),   FIND(free),	    FIND(calloc),
			      FIND(realloc),  FIND(posix_memalign), FIND(aligned_alloc),
			      FIND(memalign), FIND(valloc),	    FIND(pvalloc),
			      FIND(mmap),     FIND(munmap),	    FIND(mremap) };
	dl_iterate_phdr(note_allocator, (void *)next.malloc);
	next_loader_start = getauxval(AT_BASE);
	state = FOUND;
	errno = saved_errno;
	return true;
}

/// A program that only takes malloc's address has a symbol for it too, but an undefined one.
static bool has_own_malloc(void)
{
	Dl_info first, ours;
	const ElfW(Sym) *symbol = NULL;
	return dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
	       dladdr(&state, &ours) && first.dli_fbase != ours.dli_fbase && symbol &&
	       symbol->st_shndx != SHN_UNDEF;
}

/// The library is linked to be initialised first, even before libc has set `environ`, so that other
/// libraries' constructors are sampled.
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count, (void)arguments;
	int saved_errno = errno;
	environ = environ ?: environment;
	next_find();
	next_find_operators();
	sender_connect();
	if (sender_lanes() && has_own_malloc())
		sender_lanes()->programs_with_own_malloc++;
	sampler_start();
	errno = saved_errno;
}
