// Uses each kind of new and delete once. It is built as a program and as a plug-in.
#include <cstdint>
#include <new>

struct alignas(256) Wide {
	char bytes[256];
};

static void *volatile kept;
static volatile std::size_t too_much = SIZE_MAX / 4;

extern "C" __attribute__((noipa)) bool use_new()
{
	kept = new std::int64_t;
	delete static_cast<std::int64_t *>(kept);
	kept = new (std::nothrow) char[16];
	delete[] static_cast<char *>(kept);
	kept = new Wide;
	bool is_aligned = reinterpret_cast<std::uintptr_t>(kept) % alignof(Wide) == 0;
	delete static_cast<Wide *>(kept);
	kept = new char[1000];
	return is_aligned;
}

int main()
{
	if (!use_new())
		return 1;
	try {
		kept = new char[too_much];
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 2;
}
