#include "symbols/symbolizer.h"
#include "symbols/breakpad.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/index.h"
#include "symbols/elf_symbols.h"
#include "symbols/go_table.h"
#include "symbols/kallsyms.h"
#include "symbols/plt.h"

struct sonde_symbolizer {
	/// NULL for the kernel, whose symbols are listed at `path`, and for a Breakpad file alone.
	const struct sonde_elf *elf;
	const char *path;
	struct sonde_debug_search search;
	struct sonde_arena arena;

	bool has_sought_go_table, has_loaded_symbols, has_unnamed_code, has_stale_debug_file;
	struct sonde_elf *debug_file, *mini_debug_info;
	char *debug_path;
	struct sonde_go_table *go;
	struct sonde_dwarf_index *dwarf;
	struct sonde_breakpad *breakpad;
	uint64_t image_start;
	struct sonde_symbol_table symbols;
	struct sonde_plt plt;
	uint64_t kernel_base;
	struct sonde_error *kernel_error;

	/// Every text of every answer. They are copies, since files can change beneath us.
	struct sonde_strings texts;
	/// From the address of a symbol in `texts` to the id of its demangled name.
	struct sonde_map demangled;
	struct sonde_buffer scratch;
	SONDE_VECTOR(struct sonde_symbol) chain;
};

static const char *copy_text(struct sonde_symbolizer *symbolizer, const char *text)
{
	return text ? sonde_arena_copy(&symbolizer->arena, text, strlen(text)) : NULL;
}

struct sonde_symbolizer *sonde_symbolizer_for_elf(const struct sonde_elf *elf, const char *path,
						  const struct sonde_debug_search *search)
{
	struct sonde_symbolizer *symbolizer = SONDE_NEW(struct sonde_symbolizer);
	symbolizer->elf = symbolizer->plt.elf = elf;
	symbolizer->path = copy_text(symbolizer, path);
	if (search) {
		const char **folders = sonde_arena_alloc(
			&symbolizer->arena, (search->folder_count + 1) * sizeof *folders);
		for (size_t i = 0; i < search->folder_count; i++)
			folders[i] = copy_text(symbolizer, search->folders[i]);
		symbolizer->search =
			(struct sonde_debug_search){ copy_text(symbolizer, search->root), folders,
						     search->folder_count, search->store };
	}
	return symbolizer;
}

struct sonde_symbolizer *sonde_symbolizer_for_breakpad(const char *path, const char *build_id,
						       uint64_t image_start)
{
	struct sonde_symbolizer *symbolizer = sonde_symbolizer_for_elf(NULL, path, NULL);
	symbolizer->has_loaded_symbols = true;
	symbolizer->breakpad = sonde_breakpad_open(path, build_id);
	symbolizer->image_start = image_start;
	return symbolizer;
}

struct sonde_symbolizer *sonde_symbolizer_for_kernel(const char *kallsyms_path)
{
	return sonde_symbolizer_for_elf(NULL, kallsyms_path, NULL);
}

void sonde_symbolizer_destroy(struct sonde_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	sonde_dwarf_index_destroy(symbolizer->dwarf);
	sonde_breakpad_guard(&symbolizer->breakpad);
	sonde_go_table_destroy(symbolizer->go);
	sonde_symbol_table_deinit(&symbolizer->symbols);
	sonde_plt_deinit(&symbolizer->plt);
	sonde_elf_destroy(symbolizer->debug_file);
	sonde_elf_destroy(symbolizer->mini_debug_info);
	free(symbolizer->debug_path);
	sonde_error_destroy(symbolizer->kernel_error);
	sonde_strings_deinit(&symbolizer->texts);
	sonde_map_deinit(&symbolizer->demangled);
	sonde_buffer_deinit(&symbolizer->scratch);
	sonde_vector_deinit(&symbolizer->chain);
	sonde_arena_deinit(&symbolizer->arena);
	free(symbolizer);
}

static void load_elf_symbols(struct sonde_symbolizer *symbolizer)
{
	const struct sonde_elf *elf = symbolizer->elf;
	if (!sonde_has_dwarf(elf) || !sonde_elf_section_named(elf, ".symtab"))
		symbolizer->debug_file = sonde_debug_file_locate(
			elf, symbolizer->path, &symbolizer->search, &symbolizer->debug_path);
	if (!symbolizer->debug_file)
		symbolizer->mini_debug_info = sonde_elf_open_mini_debug_info(elf);
	const struct sonde_elf *files[] = { elf, symbolizer->debug_file,
					    symbolizer->mini_debug_info };
	for (size_t i = 0; i < SONDE_COUNT(files); i++) {
		if (files[i])
			sonde_elf_add_symbols(files[i], &symbolizer->symbols);
	}
	sonde_symbol_table_finish(&symbolizer->symbols);
}

static void load_dwarf(struct sonde_symbolizer *symbolizer)
{
	bool is_separate = symbolizer->debug_file && sonde_has_dwarf(symbolizer->debug_file);
	if (is_separate || sonde_has_dwarf(symbolizer->elf))
		symbolizer->dwarf = sonde_dwarf_index_create((struct sonde_dwarf_source){
			.elf = is_separate ? symbolizer->debug_file : symbolizer->elf,
			.path = is_separate ? symbolizer->debug_path : symbolizer->path,
			.binary_path = symbolizer->path,
			.search = &symbolizer->search,
			.texts = &symbolizer->texts,
		});
}

static void load_breakpad(struct sonde_symbolizer *symbolizer)
{
	const char *build_id = sonde_elf_info(symbolizer->elf)->build_id;
	const char *path =
		sonde_symbol_store_find(symbolizer->search.store, build_id, SONDE_STORED_BREAKPAD);
	if (path)
		symbolizer->breakpad = sonde_breakpad_open(path, build_id);
	symbolizer->image_start = sonde_elf_image_start(symbolizer->elf);
}

static void load_symbols(struct sonde_symbolizer *symbolizer)
{
	symbolizer->has_loaded_symbols = true;
	if (symbolizer->elf) {
		load_elf_symbols(symbolizer);
		load_dwarf(symbolizer);
		if (!symbolizer->dwarf)
			load_breakpad(symbolizer);
	} else {
		symbolizer->kernel_error =
			sonde_kallsyms_read(symbolizer->path, &symbolizer->arena,
					    &symbolizer->symbols, &symbolizer->kernel_base);
	}
}

static const char *keep(struct sonde_symbolizer *symbolizer, struct sonde_string text)
{
	return sonde_strings_keep(&symbolizer->texts, text.text, text.size);
}

static struct sonde_string string_of(const char *text)
{
	return (struct sonde_string){ text, strlen(text) };
}

/// `symbol` is in `texts`.
static const char *demangle(struct sonde_symbolizer *symbolizer, const char *symbol)
{
	uint32_t id = sonde_map_get(&symbolizer->demangled, (uintptr_t)symbol);
	if (id == 0 && *symbol) {
		struct sonde_buffer *name = &symbolizer->scratch;
		name->size = 0;
		sonde_demangle(name, symbol);
		id = sonde_strings_intern(&symbolizer->texts, sonde_buffer_text(name), name->size);
		sonde_map_set(&symbolizer->demangled, (uintptr_t)symbol, id);
	}
	return sonde_strings_get(&symbolizer->texts, id).text;
}

static const char *public_name(struct sonde_symbolizer *symbolizer, const char *name)
{
	if (name[0] != '_')
		return name;
	return keep(symbolizer, sonde_symbol_table_prefer(&symbolizer->symbols, string_of(name)));
}

static void name_by_symbol(struct sonde_symbolizer *symbolizer, const char *symbol,
			   struct sonde_symbol *frame)
{
	frame->name = public_name(symbolizer, demangle(symbolizer, symbol));
	frame->system_name = strcmp(frame->name, symbol) != 0 ? symbol : "";
}

static struct sonde_symbol from_dwarf(struct sonde_symbolizer *symbolizer,
				      const struct sonde_dwarf_frame *found)
{
	const struct sonde_dwarf_function *function = &found->function;
	struct sonde_symbol frame = {
		.name = function->name,
		.system_name = "",
		.declared_file = function->file,
		.declared_line = function->line,
		.file = found->position.file,
		.line = found->position.line,
		.column = found->position.column,
	};
	if (sonde_is_mangled(function->linkage_name)) {
		name_by_symbol(symbolizer, function->linkage_name, &frame);
	} else {
		if (!*frame.name)
			frame.name = function->linkage_name;
		if (function->is_external)
			frame.name = public_name(symbolizer, frame.name);
	}
	return frame;
}

static bool is_clone(const char *symbol)
{
	return symbol[sonde_size_without_clone_suffix(symbol)] != '\0';
}

static void resolve_by_dwarf(struct sonde_symbolizer *symbolizer, uint64_t svma, const char *symbol)
{
	const struct sonde_dwarf_frame *frames;
	size_t count = sonde_dwarf_index_find(symbolizer->dwarf, svma, &frames);
	for (size_t i = 0; i < count; i++) {
		struct sonde_symbol frame = from_dwarf(symbolizer, &frames[i]);
		// Assemblers and -gline-tables-only declare nothing, and give only bare names.
		bool is_poorly_named =
			!*frame.name || (!frame.declared_line && !*frame.system_name);
		if (i == 0 && is_poorly_named && *symbol)
			name_by_symbol(symbolizer, symbol, &frame);
		else if (i == 0 && is_clone(symbol))
			frame.system_name = symbol;
		// What is inlined into a nameless function must not seem to be its caller's.
		if (!*frame.name)
			return;
		sonde_vector_push(&symbolizer->chain, frame);
	}
}

static void resolve_by_go_table(struct sonde_symbolizer *symbolizer, uint64_t svma)
{
	const struct sonde_go_call *calls;
	size_t count = sonde_go_table_calls(symbolizer->go, svma, &calls);
	for (size_t i = 0; i < count; i++) {
		const char *file = keep(symbolizer, string_of(calls[i].file));
		struct sonde_symbol frame = {
			.name = keep(symbolizer, string_of(calls[i].function)),
			.system_name = "",
			.declared_file = file,
			.declared_line = calls[i].declared_line,
			.file = file,
			.line = calls[i].line,
		};
		sonde_vector_push(&symbolizer->chain, frame);
	}
}

/// Its names are mostly demangled already, and C++ ones have their parameters.
static struct sonde_symbol from_breakpad(struct sonde_symbolizer *symbolizer,
					 const struct sonde_breakpad_frame *found)
{
	struct sonde_symbol frame = { .declared_file = "",
				      .file = keep(symbolizer, found->file),
				      .line = found->line };
	const char *symbol = keep(symbolizer, found->name);
	name_by_symbol(symbolizer, symbol, &frame);
	size_t size = sonde_size_without_parameters(frame.name);
	if (frame.name[size]) {
		frame.name = keep(symbolizer, (struct sonde_string){ frame.name, size });
		frame.system_name = symbol;
	}
	return frame;
}

static void resolve_by_breakpad(struct sonde_symbolizer *symbolizer, uint64_t svma,
				const char *symbol)
{
	const struct sonde_breakpad_frame *frames;
	size_t count =
		sonde_breakpad_find(symbolizer->breakpad, svma - symbolizer->image_start, &frames);
	if (count == 1 && frames[0].line == 0 && *symbol)
		return;
	for (size_t i = 0; i < count; i++)
		sonde_vector_push(&symbolizer->chain, from_breakpad(symbolizer, &frames[i]));
}

/// "" if no stub is there.
static const char *stub_name(struct sonde_symbolizer *symbolizer, uint64_t svma)
{
	struct sonde_string target =
		sonde_plt_target_at(&symbolizer->plt, &symbolizer->symbols, svma);
	if (target.size == 0)
		return "";
	SONDE_AUTO_FREE char *name =
		sonde_format("%s@plt", demangle(symbolizer, keep(symbolizer, target)));
	return keep(symbolizer, string_of(name));
}

static void resolve_native(struct sonde_symbolizer *symbolizer, uint64_t svma)
{
	if (!symbolizer->has_loaded_symbols)
		load_symbols(symbolizer);
	// A rebuild may overwrite it in place. The binary itself is the caller's to watch.
	if (symbolizer->debug_file && sonde_elf_has_changed(symbolizer->debug_file)) {
		symbolizer->has_stale_debug_file = true;
		return;
	}
	const char *symbol =
		keep(symbolizer,
		     sonde_symbol_table_find(&symbolizer->symbols, svma + symbolizer->kernel_base));
	if (symbolizer->dwarf)
		resolve_by_dwarf(symbolizer, svma, symbol);
	else if (symbolizer->breakpad)
		resolve_by_breakpad(symbolizer, svma, symbol);
	if (symbolizer->chain.count > 0)
		return;
	struct sonde_symbol frame = { "", "", "", 0, "", 0, 0 };
	if (*symbol)
		name_by_symbol(symbolizer, symbol, &frame);
	else if (symbolizer->elf)
		frame.name = stub_name(symbolizer, svma);
	if (*frame.name)
		sonde_vector_push(&symbolizer->chain, frame);
}

struct sonde_symbol_chain sonde_symbolizer_resolve(struct sonde_symbolizer *symbolizer,
						   uint64_t svma)
{
	if (!symbolizer->has_sought_go_table && symbolizer->elf)
		symbolizer->go = sonde_go_table_open(symbolizer->elf);
	symbolizer->has_sought_go_table = true;
	symbolizer->chain.count = 0;
	if (symbolizer->go)
		resolve_by_go_table(symbolizer, svma);
	if (symbolizer->chain.count == 0)
		resolve_native(symbolizer, svma);
	symbolizer->has_unnamed_code |= symbolizer->chain.count == 0;
	return (struct sonde_symbol_chain){ symbolizer->chain.items, symbolizer->chain.count };
}

struct sonde_extent sonde_symbolizer_extent(struct sonde_symbolizer *symbolizer, uint64_t svma)
{
	if (!symbolizer->has_loaded_symbols)
		load_symbols(symbolizer);
	const struct sonde_range *range = sonde_ranges_find(&symbolizer->symbols.ranges, svma);
	return range ? (struct sonde_extent){ range->start, range->end }
		     : (struct sonde_extent){ 0 };
}

const char *sonde_symbolizer_problem(const struct sonde_symbolizer *symbolizer)
{
	if (symbolizer->kernel_error)
		return symbolizer->kernel_error->message;
	if (symbolizer->has_stale_debug_file)
		return "its debug file was overwritten while it was being read";
	if (symbolizer->dwarf)
		return sonde_dwarf_index_problem(symbolizer->dwarf);
	bool is_stripped = symbolizer->has_unnamed_code && symbolizer->elf &&
			   !symbolizer->breakpad && !symbolizer->debug_file &&
			   !symbolizer->mini_debug_info &&
			   !sonde_elf_section_named(symbolizer->elf, ".symtab");
	return is_stripped ? "it is stripped, and no debug file for it was found" : NULL;
}
