// Opens the ELF files that the unwinder's tests look at.
#pragma once
#include "support/test.h"
#include "symbols/elf.h"
#include <fcntl.h>

static inline struct sonde_elf *open_elf(const char *path)
{
	SONDE_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sonde_elf *elf = NULL;
	if (fd < 0)
		fail_msg("cannot open %s", path);
	assert_ok(sonde_elf_open(fd, &elf));
	return elf;
}

/// Where the loader finds a system library.
#define SYSTEM_LIBRARY(name) "/lib/x86_64-linux-gnu/" name
