// io/mapped_file.h: a whole file mapped read-only, which others may change or cut meanwhile.
// Reading past the end of a file that shrank raises SIGBUS. The first mapping installs a handler
// that makes such pages read as zeros, and passes every other SIGBUS on to the action before it.
// Threads that read a mapping must therefore not block SIGBUS.
#pragma once
#include "base/cursor.h"

struct sonde_mapped_file;

/// `fd` is a regular file. It stays the caller's and may be closed at once. Errors do not name
/// the file.
SONDE_MUST_USE struct sonde_error *sonde_mapped_file_open(int fd, struct sonde_mapped_file **ret);
void sonde_mapped_file_destroy(struct sonde_mapped_file *file);
SONDE_DEFINE_AUTO(sonde_mapped_file)

struct sonde_cursor sonde_mapped_file_bytes(const struct sonde_mapped_file *file);
/// Whether its size or modification time differ from when it was mapped. Deleting the file, or
/// renaming another over it, changes nothing. It costs a system call.
bool sonde_mapped_file_has_changed(const struct sonde_mapped_file *file);
