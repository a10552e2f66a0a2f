// io/descriptor.h: system calls on descriptors, repeated until they are done.
#pragma once
#include "base/macros.h"

/// Returns 0, or the errno that stopped it. Waits if the descriptor does not block.
int sonde_write_all(int fd, const void *bytes, size_t size);
