// symbols/module_files.h: finds the files of a profile's module by its build id, and turns its
// addresses into theirs.
#pragma once
#include "symbols/debuginfod.h"
#include "symbols/naming.h"
#include "symbols/symbolizer.h"

struct sonde_module_files {
	struct sonde_module module;
	/// The binary or, failing that, its debug file. NULL if there is only a Breakpad file.
	struct sonde_elf *elf;
	/// NULL if nothing was found that can be used; `problem` may then say why.
	struct sonde_symbolizer *symbolizer;
	char *problem;
	/// The file with the most to say, or NULL.
	char *source;
};

/// Downloads what is missing if `debuginfod` is not NULL.
struct sonde_module_files sonde_module_files_find(const struct sonde_profile *profile,
						  uint32_t module,
						  const struct sonde_naming_options *options,
						  struct sonde_debuginfod *debuginfod);
void sonde_module_files_deinit(struct sonde_module_files *files);

/// For files with a symbolizer. False if the address lies in none of their code.
bool sonde_module_files_svma(const struct sonde_module_files *files, uint64_t address,
			     uint64_t *ret);
