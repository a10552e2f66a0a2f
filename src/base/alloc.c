#include "base/alloc.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void sonde_die(const char *message)
{
	dprintf(STDERR_FILENO, "sonde: %s\n", message);
	_exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		sonde_die("out of memory");
	return memory;
}

void *sonde_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *sonde_realloc(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *sonde_strdup(const char *text)
{
	return checked(strdup(text));
}

char *sonde_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(size < 0 ? NULL : text);
}

void sonde_close_guard(const int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	errno = saved;
}
