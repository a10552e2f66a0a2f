// C++'s new and delete. The C++ library's own call malloc, so they are only passed on. Those of
// allocators such as jemalloc do not, and are replaced by calls to their malloc and free.
#include "next.h"
#include "sender.h"
#include <dlfcn.h>
#include <stdlib.h>

/// They all take at most three words, in registers.
typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

struct cxx_operator {
	const char *symbol;
	/// NULL if it is replaced.
	operator_function *passed_to;
};

// The linker gathers them.
extern struct cxx_operator first_operator[] __asm__("__start_cxx_operators");
extern struct cxx_operator operators_end[] __asm__("__stop_cxx_operators");
static bool are_found;

void next_find_operators(void)
{
	if (are_found || !next_find())
		return;
	are_found = true;
	for (struct cxx_operator *each = first_operator; each < operators_end; each++) {
		void *found = dlsym(RTLD_NEXT, each->symbol);
		each->passed_to = next_is_in_allocator(found) ? NULL : (operator_function *)found;
	}
	dlerror();
}

/// The original runs the new-handler, and throws. A C++ library that came with a plug-in is not
/// among the next ones.
static __attribute__((noinline)) void *fail(const char *symbol, uintptr_t size, uintptr_t second,
					    uintptr_t third, bool may_throw)
{
	static const char *const libraries[] = { "libstdc++.so.6", "libc++.so.1" };
	void *original = dlsym(RTLD_NEXT, symbol);
	for (size_t i = 0; !original && i < sizeof libraries / sizeof *libraries; i++) {
		void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
		original = library ? dlsym(library, symbol) : NULL;
	}
	if (!original && may_throw)
		abort();
	return original ? ((operator_function *)original)(size, second, third) : NULL;
}

static void *allocate_aligned(size_t size, size_t alignment)
{
	void *block;
	alignment = alignment < sizeof block ? sizeof block : alignment;
	return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

#define OPERATOR(name, replacement) \
	EXPORTED operator_function operator##name __asm__(#name); \
	void *operator##name(uintptr_t first, uintptr_t second, uintptr_t third) \
	{ \
		static struct cxx_operator self \
			__attribute__((used, section("cxx_operators"))) = { #name }; \
		if (!LIKELY(are_found)) \
			next_find_operators(); \
		return self.passed_to ? self.passed_to(first, second, third) : (replacement); \
	}
#define NEW(name, allocation, may_throw) \
	OPERATOR(name, (allocation) ?: fail(#name, first, second, third, may_throw))
#define NEWS(prefix) \
	NEW(prefix##m, malloc(first), true) \
	NEW(prefix##mRKSt9nothrow_t, malloc(first), false) \
	NEW(prefix##mSt11align_val_t, allocate_aligned(first, second), true) \
	NEW(prefix##mSt11align_val_tRKSt9nothrow_t, allocate_aligned(first, second), false)
#define DELETE(name) OPERATOR(name, (free((void *)first), NULL))
#define DELETES(prefix) \
	DELETE(prefix##Pv) \
	DELETE(prefix##Pvm) \
	DELETE(prefix##PvRKSt9nothrow_t) \
	DELETE(prefix##PvSt11align_val_t) \
	DELETE(prefix##PvmSt11align_val_t) \
	DELETE(prefix##PvSt11align_val_tRKSt9nothrow_t)

NEWS(_Znw)
NEWS(_Zna)
DELETES(_Zdl)
DELETES(_Zda)
