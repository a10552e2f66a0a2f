// formats/thread_files.h: writing a profile in a format whose files hold one thread each.
#pragma once
#include "formats/format.h"

struct sonde_thread_file {
	char *path;
	uint32_t thread;
	/// In bytes, once it is written.
	int64_t size;
};

/// All zeros is an empty list.
struct sonde_thread_files {
	SONDE_VECTOR(struct sonde_thread_file) list;
};

/// The path without its endings, such as ".json.gz". The caller frees it.
char *sonde_path_stem(const char *path);
/// Names a file for each thread with samples: STEM-pid-P-tid-T-THREAD and the ending, less the
/// parts that are unknown. The names are safe on any file system, and differ in more than case.
struct sonde_thread_files sonde_thread_files_of(const struct sonde_profile *profile,
						const char *stem, const char *ending);
/// All files appear, or none. Each needs a descriptor until the last is written.
SONDE_MUST_USE struct sonde_error *
sonde_thread_files_write(struct sonde_thread_files *files, const struct sonde_profile *profile,
			 const struct sonde_format *format,
			 const struct sonde_write_options *options);
void sonde_thread_files_deinit(struct sonde_thread_files *files);
