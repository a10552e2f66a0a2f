#include "symbols/module_files.h"
#include "base/text.h"
#include "symbols/build_id.h"
#include "symbols/dwarf/index.h"
#include <elf.h>

struct finder {
	struct sonde_module_files *files;
	const char *path, *build_id;
	const struct sonde_naming_options *options;
	struct sonde_debug_search search;
	struct sonde_debuginfod *debuginfod;
	/// The paths of `files->elf`, and of a file that was passed over as another build.
	char *elf_path;
	const char *namesake;
	struct sonde_elf *debug_file;
	char *debug_path;
};

static void finder_deinit(struct finder *finder)
{
	sonde_elf_destroy(finder->debug_file);
	free(finder->elf_path);
	free(finder->debug_path);
}

static bool try_binary(struct finder *finder, const char *path)
{
	SONDE_AUTO(sonde_elf) elf = path ? sonde_elf_open_regular(path) : NULL;
	if (!elf)
		return false;
	if (!sonde_is_same_build(sonde_elf_info(elf)->build_id, finder->build_id)) {
		finder->namesake = finder->namesake ?: path == finder->path ? path : NULL;
		return false;
	}
	finder->files->elf = SONDE_MOVE(elf);
	finder->elf_path = sonde_strdup(path);
	return true;
}

static void find_binary(struct finder *finder)
{
	const struct sonde_symbol_store *store = finder->options->store;
	SONDE_AUTO_FREE char *cached = sonde_debuginfod_cache_path(finder->build_id, "executable");
	finder->namesake = sonde_symbol_store_namesake(store, sonde_base_name(finder->path));
	if (!try_binary(finder,
			sonde_symbol_store_find(store, finder->build_id, SONDE_STORED_CODE)) &&
	    !try_binary(finder, finder->path[0] == '/' ? finder->path : NULL))
		try_binary(finder, cached);
}

static void find_debug_file(struct finder *finder)
{
	const struct sonde_elf *binary = finder->files->elf;
	sonde_elf_destroy(finder->debug_file);
	free(finder->debug_path);
	finder->debug_file = binary ? sonde_debug_file_locate(binary, finder->elf_path,
							      &finder->search, &finder->debug_path)
				    : sonde_debug_file_of_build(finder->build_id, &finder->search,
								&finder->debug_path);
}

static void download(struct finder *finder, const char *build_id)
{
	const char *name = sonde_base_name(finder->path);
	struct sonde_progress progress = { 0 };
	if (finder->options->start_download)
		progress = finder->options->start_download(name);
	SONDE_AUTO(sonde_error)
	error = sonde_debuginfod_fetch(finder->debuginfod, build_id, progress);
	if (error)
		sonde_notify(finder->options->notices, "%s: debuginfod: %s", name, error->message);
}

static bool has_dwarf(const struct sonde_elf *elf)
{
	return elf && sonde_has_dwarf(elf);
}

static void download_missing(struct finder *finder)
{
	if (!has_dwarf(finder->debug_file)) {
		download(finder, finder->build_id);
		find_debug_file(finder);
	}
	if (!finder->debug_file)
		return;
	SONDE_AUTO_FREE char *shared_id = sonde_debug_file_shared_id(finder->debug_file);
	SONDE_AUTO(sonde_elf)
	shared = sonde_debug_file_find_shared(finder->debug_file, finder->debug_path,
					      &finder->search);
	if (shared_id[0] && !shared)
		download(finder, shared_id);
}

/// Where the kernel's list of symbols starts is only sure if no code precedes .text.
static bool find_kernel_start(const struct sonde_elf *elf, uint64_t *ret)
{
	const struct sonde_elf_raw_section *section;
	for (size_t i = 0; (section = sonde_elf_section_at(elf, i)); i++) {
		*ret = section->svma;
		if (section->flags & SHF_EXECINSTR)
			return strcmp(section->name, ".text") == 0;
	}
	return false;
}

static void open_breakpad_alone(struct finder *finder, const char *path)
{
	struct sonde_module_files *files = finder->files;
	if (files->module.flags & (SONDE_MODULE_FILE_OFFSETS | SONDE_MODULE_KERNEL))
		files->problem = sonde_strdup("its Breakpad file is of no use without the binary");
	else
		files->symbolizer =
			sonde_symbolizer_for_breakpad(path, finder->build_id, files->module.base);
}

struct sonde_module_files sonde_module_files_find(const struct sonde_profile *profile,
						  uint32_t module,
						  const struct sonde_naming_options *options,
						  struct sonde_debuginfod *debuginfod)
{
	struct sonde_module_files files = { profile->modules.items[module] };
	SONDE_SCOPED(finder)
	finder = { &files,
		   sonde_profile_text(profile, files.module.path),
		   sonde_profile_text(profile, files.module.build_id),
		   options,
		   sonde_debug_search_in(options->store),
		   debuginfod };
	const char *breakpad =
		sonde_symbol_store_find(options->store, finder.build_id, SONDE_STORED_BREAKPAD);
	find_binary(&finder);
	if (!has_dwarf(files.elf)) {
		find_debug_file(&finder);
		if (debuginfod && !breakpad)
			download_missing(&finder);
	}
	const char *source = breakpad && !has_dwarf(files.elf) && !has_dwarf(finder.debug_file)
				     ? breakpad
				     : finder.debug_path ?: finder.elf_path;
	files.source = source ? sonde_strdup(source) : NULL;
	files.elf = files.elf ?: SONDE_MOVE(finder.debug_file);
	if (files.elf)
		files.symbolizer = sonde_symbolizer_for_elf(
			files.elf, finder.elf_path ?: finder.debug_path, &finder.search);
	else if (breakpad)
		open_breakpad_alone(&finder, breakpad);
	else if (finder.namesake)
		files.problem = sonde_format("%s is another build", finder.namesake);
	return files;
}

void sonde_module_files_deinit(struct sonde_module_files *files)
{
	sonde_symbolizer_destroy(files->symbolizer);
	sonde_elf_destroy(files->elf);
	free(files->problem);
	free(files->source);
}

/// objcopy empties a debug file's segments and moves their offsets. Linkers put a segment at the
/// first offset after the last one that agrees with its address in alignment, and that holds as
/// long as no earlier segment is partly zeros, as only writable ones are.
static bool svma_of_offset(const struct sonde_elf_info *info, uint64_t offset, uint64_t *ret)
{
	bool is_emptied = false;
	for (size_t i = 0; i < info->segment_count; i++)
		is_emptied |= info->segments[i].is_executable &&
			      info->segments[i].file_size < info->segments[i].size;
	uint64_t end = 0;
	for (size_t i = 0; i < info->segment_count; i++) {
		const struct sonde_elf_segment *segment = &info->segments[i];
		uint64_t start = is_emptied
					 ? end + (segment->svma - end) % (segment->alignment ?: 1)
					 : segment->file_offset;
		if (segment->is_executable && offset - start < segment->size) {
			*ret = segment->svma + (offset - start);
			return true;
		}
		if (is_emptied && segment->is_writable)
			return false;
		end = start + segment->size;
	}
	return false;
}

/// A pprof file does not say whether its mappings are where they were linked.
static bool was_moved(const struct sonde_module *module, const struct sonde_elf_info *info)
{
	for (size_t i = 0; module->code_size > 0 && i < info->segment_count; i++)
		if (info->segments[i].is_executable)
			return module->code_start != info->segments[i].svma;
	return false;
}

bool sonde_module_files_svma(const struct sonde_module_files *files, uint64_t address,
			     uint64_t *ret)
{
	const struct sonde_module *module = &files->module;
	*ret = address;
	if (!files->elf)
		return true;
	const struct sonde_elf_info *info = sonde_elf_info(files->elf);
	if (module->flags & SONDE_MODULE_KERNEL) {
		// Larger addresses are absolute, in a kernel that was loaded at a random place.
		if (address > INT32_MAX || !find_kernel_start(files->elf, ret))
			return false;
		*ret += address;
	} else if ((module->flags & SONDE_MODULE_FILE_OFFSETS) || was_moved(module, info)) {
		return svma_of_offset(info, address - module->code_start + module->code_file_offset,
				      ret);
	} else if (module->flags & SONDE_MODULE_IMAGE_OFFSETS) {
		*ret += sonde_elf_image_start(files->elf);
	}
	for (size_t i = 0; i < info->segment_count; i++)
		if (info->segments[i].is_executable &&
		    *ret - info->segments[i].svma < info->segments[i].size)
			return true;
	return false;
}
