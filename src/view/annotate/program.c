#include "view/annotate/program.h"
#include "symbols/demangle.h"
#include "symbols/elf_symbols.h"
#include "view/annotate/access.h"
#include <elf.h>

enum { ADDRESSES_COMPARED = 1000 };

static struct sonde_program *program_of(const struct sonde_found_file *file, const char *build_id)
{
	SONDE_AUTO(sonde_elf) elf = NULL;
	if (file->fd >= 0)
		sonde_error_destroy(sonde_elf_open(file->fd, &elf));
	if (!elf || strcmp(sonde_elf_info(elf)->build_id, build_id) != 0)
		return NULL;
	// A separate debug file has the same build id, but no code.
	if (!sonde_elf_section_named(elf, ".text") && sonde_elf_section_named(elf, ".debug_info"))
		return NULL;
	struct sonde_program *program = SONDE_NEW(struct sonde_program);
	program->elf = SONDE_MOVE(elf);
	program->symbolizer = sonde_symbolizer_for_elf(program->elf, file->real_path, NULL);
	program->eh_frame = sonde_cfi_open_eh_frame(program->elf);
	program->go_table = sonde_go_table_open(program->elf);
	program->modified_ns = sonde_file_time_ns(file->status.st_mtim);
	program->has_build_id = build_id[0] != 0;
	return program;
}

static bool has_layout_of(const struct sonde_program *program, const struct sonde_module *module)
{
	const struct sonde_elf_info *info = sonde_elf_info(program->elf);
	bool starts_alike = false, ends_alike = false;
	for (size_t i = 0; i < info->segment_count; i++) {
		const struct sonde_elf_segment *segment = &info->segments[i];
		starts_alike |= segment->is_executable && segment->svma == module->code_start;
		ends_alike |=
			segment->is_executable &&
			segment->svma + segment->size == module->code_start + module->code_size;
	}
	return starts_alike && ends_alike;
}

static bool names_alike(struct sonde_program *program, const struct sonde_profile *profile,
			uint32_t location)
{
	const struct sonde_function *function = sonde_profile_function_at(profile, location);
	uint32_t line = profile->frames.items[profile->names.items[location]].line;
	struct sonde_symbol_chain chain = sonde_symbolizer_resolve(
		program->symbolizer, profile->locations.items[location].address);
	for (size_t i = 0; i < chain.count; i++)
		if (chain.items[i].line == line &&
		    strcmp(chain.items[i].name, sonde_profile_text(profile, function->name)) == 0)
			return true;
	return function->flags & SONDE_FUNCTION_UNNAMED;
}

/// A file's change time cannot be set back, so on the recording's machine an earlier one settles
/// it. The layout and the names guard against another machine's file with the same path.
static bool is_unchanged(struct sonde_program *program, const struct sonde_found_file *file,
			 const struct sonde_profile *profile, uint32_t module)
{
	int64_t recorded_ns = sonde_recording_unix_ns(profile);
	if (recorded_ns == SONDE_NO_TIME ||
	    sonde_file_time_ns(file->status.st_ctim) > recorded_ns ||
	    !has_layout_of(program, &profile->modules.items[module]))
		return false;
	size_t compared = 0;
	for (uint32_t id = 1; id < profile->locations.count && compared < ADDRESSES_COMPARED;
	     id++) {
		if (profile->locations.items[id].module != module)
			continue;
		if (!names_alike(program, profile, id))
			return false;
		compared++;
	}
	return true;
}

/// Knowing a build id proves that the profile's maker had the file. Without one, the policy
/// decides.
static struct sonde_error *open_without_build_id(const struct sonde_profile *profile,
						 uint32_t module,
						 const struct sonde_source_policy *policy,
						 struct sonde_program **ret)
{
	const char *path = sonde_profile_text(profile, profile->modules.items[module].path);
	SONDE_SCOPED(sonde_found_file) file = SONDE_NO_FOUND_FILE;
	file = policy->trusts_binaries ? sonde_find_anywhere(path)
				       : sonde_find_in_folders(policy, path);
	SONDE_AUTO(sonde_program) program = program_of(&file, "");
	if (!program || path[0] != '/' || file.is_elsewhere ||
	    !is_unchanged(program, &file, profile, module))
		return sonde_error_new(
			"The profile has no build id for %s, so its code is shown only if that file %sis known not to have changed since the recording. Link with -Wl,--build-id.",
			path, policy->trusts_binaries ? "" : "lies in a --source folder and ");
	*ret = SONDE_MOVE(program);
	return NULL;
}

static struct sonde_error *open_by_build_id(const char *path, const char *build_id,
					    const struct sonde_source_policy *policy,
					    struct sonde_program **ret)
{
	SONDE_SCOPED(sonde_found_file) file = sonde_find_anywhere(path);
	struct sonde_program *program = program_of(&file, build_id);
	if (!program) {
		sonde_found_file_deinit(&file);
		file = sonde_find_in_folders(policy, path);
		program = program_of(&file, build_id);
	}
	if (!program)
		return sonde_error_new(
			"%s (build id %.12s) was rebuilt or removed, or is on another machine. A copy of it in a --source folder would do.",
			path, build_id);
	*ret = program;
	return NULL;
}

struct sonde_error *sonde_program_open(const struct sonde_profile *profile, uint32_t module,
				       const struct sonde_source_policy *policy,
				       struct sonde_program **ret)
{
	const struct sonde_module *row = &profile->modules.items[module];
	const char *path = sonde_profile_text(profile, row->path);
	if (row->flags & SONDE_MODULE_KERNEL)
		return sonde_error_new(
			"The kernel patches its code as it runs, so no file has the instructions that ran.");
	if (row->flags & SONDE_MODULE_JIT)
		return sonde_error_new(
			"This code was generated at run time, and the profile does not hold it.");
	if (!path[0])
		return sonde_error_new("The profile does not say which file holds this code.");
	if (path[0] == '[')
		return sonde_error_new("%s is not a file, and the profile does not hold its code.",
				       path);
	SONDE_TRY(row->build_id ? open_by_build_id(path, sonde_profile_text(profile, row->build_id),
						   policy, ret)
				: open_without_build_id(profile, module, policy, ret));
	(*ret)->is_addressed_by_file_offset = row->flags & SONDE_MODULE_FILE_OFFSETS;
	return NULL;
}

void sonde_program_destroy(struct sonde_program *program)
{
	sonde_vector_deinit(&program->imports);
	sonde_map_deinit(&program->slots);
	sonde_go_table_guard(&program->go_table);
	sonde_cfi_guard(&program->eh_frame);
	sonde_symbolizer_destroy(program->symbolizer);
	sonde_elf_destroy(program->elf);
	free(program);
}

uint64_t sonde_program_svma(const struct sonde_program *program, uint64_t address)
{
	const struct sonde_elf_info *info = sonde_elf_info(program->elf);
	for (size_t i = 0; program->is_addressed_by_file_offset && i < info->segment_count; i++) {
		const struct sonde_elf_segment *segment = &info->segments[i];
		if (segment->is_executable && address - segment->file_offset < segment->file_size)
			return segment->svma + (address - segment->file_offset);
	}
	return address;
}

static bool is_in_go_function(struct sonde_program *program, uint64_t svma, uint64_t start_svma)
{
	struct sonde_go_frame frame;
	return sonde_go_table_frame(program->go_table, svma, &frame) &&
	       frame.function_svma == start_svma;
}

static struct sonde_extent go_extent(struct sonde_program *program, uint64_t svma)
{
	struct sonde_go_frame frame;
	if (!program->go_table || !sonde_go_table_frame(program->go_table, svma, &frame))
		return (struct sonde_extent){ 0 };
	uint64_t last = svma;
	for (uint64_t step = UINT64_C(1) << 24; step > 0; step /= 2)
		if (is_in_go_function(program, last + step, frame.function_svma))
			last += step;
	return (struct sonde_extent){ frame.function_svma, last + 1 };
}

struct sonde_extent sonde_program_extent(struct sonde_program *program, uint64_t svma)
{
	struct sonde_extent extent = sonde_symbolizer_extent(program->symbolizer, svma);
	struct sonde_fde fde;
	// A symbol without a size is only a label.
	if (extent.end - extent.start > 1)
		return extent;
	if (program->eh_frame && sonde_cfi_find(program->eh_frame, svma, &fde))
		return (struct sonde_extent){ fde.start_svma, fde.start_svma + fde.size };
	return go_extent(program, svma);
}

/// Pointers elsewhere are variables, whose first value says little.
static bool is_in_offset_table(const struct sonde_elf *elf, uint64_t svma)
{
	static const char *const names[] = { ".got", ".got.plt" };
	for (size_t i = 0; i < SONDE_COUNT(names); i++) {
		const struct sonde_elf_raw_section *section =
			sonde_elf_section_named(elf, names[i]);
		if (section && svma - section->svma < section->size)
			return true;
	}
	return false;
}

static void read_slots(struct sonde_program *program)
{
	const struct sonde_elf_raw_section *section;
	for (size_t i = 0; (section = sonde_elf_section_at(program->elf, i)); i++) {
		struct sonde_cursor in = section->bytes;
		while (section->type == SHT_RELA && (section->flags & SHF_ALLOC) &&
		       sonde_cursor_left(&in) >= sizeof(Elf64_Rela)) {
			uint64_t slot = sonde_cursor_le64(&in), info = sonde_cursor_le64(&in);
			struct sonde_plt_target target = { ELF64_R_SYM(info),
							   sonde_cursor_le64(&in) };
			sonde_vector_push(&program->imports, target);
			sonde_map_set(&program->slots, slot, (uint32_t)program->imports.count);
		}
	}
	program->has_read_slots = true;
}

void sonde_add_symbol_name(struct sonde_buffer *out, const struct sonde_symbol *symbol)
{
	const char *suffix =
		symbol->system_name + sonde_size_without_clone_suffix(symbol->system_name);
	sonde_buffer_printf(out, "%s%s", symbol->name, strstr(suffix, ".llvm.") ? "" : suffix);
}

void sonde_program_add_import_name(struct sonde_program *program, uint64_t slot_svma,
				   struct sonde_buffer *out)
{
	if (!is_in_offset_table(program->elf, slot_svma))
		return;
	if (!program->has_read_slots)
		read_slots(program);
	uint32_t id = sonde_map_get(&program->slots, slot_svma);
	if (id == 0)
		return;
	struct sonde_plt_target target = program->imports.items[id - 1];
	if (target.symbol) {
		sonde_demangle(out, sonde_elf_dynamic_symbol_name(program->elf, target.symbol));
		return;
	}
	struct sonde_symbol_chain chain =
		sonde_symbolizer_resolve(program->symbolizer, target.resolver_svma);
	sonde_buffer_add_text(out, chain.count > 0 ? chain.items[0].name : "");
}
