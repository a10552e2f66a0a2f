// formats/v8_log/libraries.h: the native code that a log lists. A log has no build ids, so files
// give names only if nothing suggests that they differ from those that ran: one of them holds the
// log's V8 version, and each has its code where the log says and is older than the log.
#pragma once
#include "unwind/address_space.h"
#include "unwind/stacks.h"

enum { SONDE_V8_MAX_LIBRARIES = 4096 };

struct sonde_v8_library_range {
	/// `start` is where the file's first byte would be.
	uint64_t start, end;
	/// An id in `paths`.
	uint32_t path;
};

/// Set `stacks.profile` and `log_unix_ns`, and leave the rest zero.
struct sonde_v8_libraries {
	struct sonde_stacks stacks;
	/// When the log was last written, or 0 if that is unknown.
	int64_t log_unix_ns;
	/// As V8 itself spells it, or NULL. Not owned.
	const char *version;
	struct sonde_strings paths;
	SONDE_VECTOR(struct sonde_v8_library_range) ranges;
	size_t mapped_count;
	/// By path.
	SONDE_VECTOR(struct sonde_binary *) binaries;
	struct sonde_address_space space;
	bool has_sought_version, has_version;
};

/// False if there are too many.
bool sonde_v8_libraries_add(struct sonde_v8_libraries *libraries, const char *path, uint64_t start,
			    uint64_t end);
/// The location of the address, or 0 if it is in no library.
uint32_t sonde_v8_libraries_find(struct sonde_v8_libraries *libraries, uint64_t address,
				 bool is_return_address);
/// Gives the locations their names.
void sonde_v8_libraries_finish(struct sonde_v8_libraries *libraries);
void sonde_v8_libraries_deinit(struct sonde_v8_libraries *libraries);
