// symbols/debug_file.h: finds the separate file that holds a binary's debug information.
#pragma once
#include "symbols/elf.h"

/// Where to look. All zeros means the system's usual places.
struct sonde_debug_search {
	/// The root folder of the binary's process, such as "/proc/123/root", tried before "/".
	const char *root;
	/// More folders like /usr/lib/debug.
	const char *const *folders;
	size_t folder_count;
};

/// Looks by build id and by .gnu_debuglink. A file is used only if its build id, or failing that
/// its checksum, matches. `path` is the binary's. NULL if there is none; else the caller owns it.
struct sonde_elf *sonde_debug_file_find(const struct sonde_elf *binary, const char *path,
					const struct sonde_debug_search *search);
/// As sonde_debug_file_find(). The caller frees `*ret_path`, which is NULL if there is no file.
struct sonde_elf *sonde_debug_file_locate(const struct sonde_elf *binary, const char *path,
					  const struct sonde_debug_search *search, char **ret_path);
/// The file into which dwz moved what `debug`, found at `path`, shares with others. Its build id
/// is checked. NULL if there is none; else the caller owns it.
struct sonde_elf *sonde_debug_file_find_shared(const struct sonde_elf *debug, const char *path,
					       const struct sonde_debug_search *search);
/// The first file for which `accepts` holds: at the path `name`, or with its base name beside the
/// binary or in a folder. NULL if there is none; else the caller owns it.
struct sonde_elf *sonde_debug_file_find_split(const char *name, const char *binary_path,
					      const struct sonde_debug_search *search,
					      bool (*accepts)(const struct sonde_elf *, void *),
					      void *context);
