#include "base/temporary.h"
#include "base/alloc.h"
#include <fcntl.h>
#include <unistd.h>

int sonde_temporary_file(void)
{
	// /tmp is often memory itself.
	const char *folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
	for (size_t i = 0; i < SONDE_COUNT(folders); i++) {
		if (!folders[i] || !folders[i][0])
			continue;
		SONDE_AUTO_FREE char *path = sonde_format("%s/sonde-XXXXXX", folders[i]);
		int fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0) {
			unlink(path);
			return fd;
		}
	}
	return -1;
}
