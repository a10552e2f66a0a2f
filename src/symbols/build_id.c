#include "symbols/build_id.h"
#include "symbols/elf.h"
#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

enum { MIN_DIGITS = 4, PERF_DIGITS = 40, MAX_DIGITS = 128, GUID_DIGITS = 32 };

static const char hex_digits[] = "0123456789abcdef";

bool sonde_is_build_id(const char *text)
{
	size_t size = strspn(text, hex_digits);
	return !text[size] && size % 2 == 0 && size >= MIN_DIGITS && size <= MAX_DIGITS;
}

bool sonde_is_same_build(const char *actual, const char *recorded)
{
	size_t size = strnlen(actual, PERF_DIGITS);
	if (size == 0 || strcmp(actual, recorded) == 0)
		return size > 0;
	return strlen(recorded) == PERF_DIGITS && strncmp(actual, recorded, size) == 0 &&
	       size + strspn(recorded + size, "0") == PERF_DIGITS;
}

struct sonde_breakpad_id sonde_breakpad_id_of(const char *build_id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	struct sonde_breakpad_id id = { "" };
	size_t size = strspn(build_id, hex_digits);
	memset(id.text, '0', GUID_DIGITS + 1);
	for (size_t i = 0; i < GUID_DIGITS; i++) {
		size_t from = 2 * (size_t)order[i / 2] + i % 2;
		if (from < size)
			id.text[i] = (char)toupper(build_id[from]);
	}
	return id;
}

char *sonde_kernel_build_id(void)
{
	uint8_t notes[4096];
	SONDE_AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof notes);
	struct sonde_cursor id = sonde_search_notes(
		sonde_cursor_over(notes, (size_t)SONDE_MAX(size, 0)), 4, "GNU", NT_GNU_BUILD_ID);
	struct sonde_buffer hex = { 0 };
	sonde_buffer_add_hex(&hex, id.at, sonde_cursor_left(&id));
	return sonde_buffer_text(&hex);
}

char *sonde_debuginfod_cache_path(const char *build_id, const char *kind)
{
	const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME") ?: "";
	SONDE_AUTO_FREE char *old = sonde_format("%s/.debuginfod_client_cache", home);
	if (chosen || access(old, F_OK) == 0)
		return sonde_format("%s/%s/%s", chosen ?: old, build_id, kind);
	return sonde_format("%s%s/debuginfod_client/%s/%s", caches ?: home, caches ? "" : "/.cache",
			    build_id, kind);
}
