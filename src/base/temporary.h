// base/temporary.h: room on disk for what is too large for memory.
#pragma once

/// A file without a name, open for reading and writing, or -1 if none can be made.
int sonde_temporary_file(void);
