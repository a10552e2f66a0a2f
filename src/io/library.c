#include "io/library.h"
#include <dlfcn.h>
#include <string.h>

const struct sonde_library sonde_curl_library = {
	{ "libcurl.so.4", "libcurl-gnutls.so.4" },
	"libcurl4",
};
const struct sonde_library sonde_debuginfod_library = { { "libdebuginfod.so.1" },
							"libdebuginfod1" };
const struct sonde_library sonde_microhttpd_library = { { "libmicrohttpd.so.12" },
							"libmicrohttpd12" };

static struct sonde_error *load_error(const struct sonde_library *library)
{
	return sonde_error_advise(sonde_error_new("%s", dlerror()), "Install the package %s.",
				  library->package);
}

struct sonde_error *sonde_library_load(const struct sonde_library *library,
				       const struct sonde_library_function *functions, size_t count)
{
	void *handle = NULL;
	SONDE_AUTO(sonde_error) first_error = NULL;
	for (const char *const *name = library->names; *name && !handle; name++) {
		handle = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
		if (!handle && !first_error)
			first_error = load_error(library);
	}
	if (!handle)
		return SONDE_MOVE(first_error);
	for (size_t i = 0; i < count; i++) {
		void *function = dlsym(handle, functions[i].name);
		if (!function)
			return load_error(library);
		memcpy(functions[i].slot, &function, sizeof function);
	}
	return NULL;
}
