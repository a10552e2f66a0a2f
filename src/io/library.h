// io/library.h: shared libraries that are loaded when they are first needed, since linking them
// would slow every start.
#pragma once
#include "base/error.h"

struct sonde_library {
	/// Its file names, the best first. NULL ends the list.
	const char *names[4];
	/// The Debian package that holds it.
	const char *package;
};

extern const struct sonde_library sonde_curl_library, sonde_debuginfod_library,
	sonde_microhttpd_library;

struct sonde_library_function {
	const char *name;
	/// The function pointer to set.
	void *slot;
};

/// The library stays loaded. An error says which package to install.
SONDE_MUST_USE struct sonde_error *
sonde_library_load(const struct sonde_library *library,
		   const struct sonde_library_function *functions, size_t count);
