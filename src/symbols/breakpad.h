// symbols/breakpad.h: names, lines and inlined frames from a Breakpad .sym file. Its addresses
// count from the first byte of the binary's image. Lines that cannot be read are passed over.
#pragma once
#include "base/cursor.h"
#include "base/strings.h"
#include "symbols/build_id.h"

/// What the start of a file says that it describes.
struct sonde_breakpad_header {
	struct sonde_breakpad_id id;
	/// The whole build id, which only newer files have; else "".
	char build_id[132];
};

/// False if the bytes are not those of a Breakpad file.
bool sonde_breakpad_read_header(struct sonde_cursor in, struct sonde_breakpad_header *ret);
bool sonde_breakpad_describes(const struct sonde_breakpad_header *header, const char *build_id);

struct sonde_breakpad;

/// NULL unless the file can be read and describes that build.
struct sonde_breakpad *sonde_breakpad_open(const char *path, const char *build_id);
void sonde_breakpad_destroy(struct sonde_breakpad *breakpad);
SONDE_DEFINE_AUTO(sonde_breakpad)

/// Texts point into the file, and have no NUL after them.
struct sonde_breakpad_frame {
	struct sonde_string name, file;
	uint32_t line;
};

/// The real function, then each one that is inlined into the one before; returns their number.
/// The array lasts until the next call.
size_t sonde_breakpad_find(struct sonde_breakpad *breakpad, uint64_t address,
			   const struct sonde_breakpad_frame **ret);
