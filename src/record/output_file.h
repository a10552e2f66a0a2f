// record/output_file.h: creates the file that a recording grows in.
#pragma once
#include "base/error.h"

struct sonde_output_file {
	int fd;
	char *path;
	/// It did not exist before, so it may be removed if nothing is recorded.
	bool is_new;
};

/// Without a `path`, the name is made from `subject` and the time. An existing file is refused
/// unless `replaces`; a device, a FIFO or "-" is written to. Only the owner may read a new file.
SONDE_MUST_USE struct sonde_error *sonde_output_file_create(const char *path, const char *subject,
							    bool replaces,
							    struct sonde_output_file *ret);
/// Removes the file if it is new.
void sonde_output_file_discard(struct sonde_output_file *file);
void sonde_output_file_deinit(struct sonde_output_file *file);
