#include "symbols/kallsyms.h"
#include "base/text.h"
#include "symbols/symbolizer.h"
#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum {
	SMALLEST_PAGE = 4096,
	/// A larger gap between two symbols of a module is taken to lie between two allocations.
	MAX_MODULE_FUNCTION_SIZE = 64 * 1024,
	MAX_KERNEL_FUNCTION_SIZE = 1024 * 1024,
	/// Per-CPU variables come before the first function.
	MAX_LINES_BEFORE_TEXT = 4096,
	/// For files in /proc, stdio would read only 1 KiB at a time.
	READ_SIZE = 16 * 1024,
};

struct line {
	uint64_t address;
	char type;
	/// `module` is "" for the kernel itself.
	const char *name, *module;
	size_t name_size;
};

struct entry {
	/// NULL for data and for markers, which only end the function before them.
	const char *name;
	uint32_t name_size, module;
	bool is_global;
	/// The owner is a real module, whose symbols leave no room for other code between them.
	bool is_contiguous;
};

struct listing {
	/// One byte at each symbol's address, whose value is a position in `entries`.
	struct sonde_ranges starts;
	SONDE_VECTOR(struct entry) entries;
	struct sonde_strings modules;
	uint64_t base;
};

static void listing_deinit(struct listing *listing)
{
	sonde_ranges_deinit(&listing->starts);
	sonde_vector_deinit(&listing->entries);
	sonde_strings_deinit(&listing->modules);
}

/// Splits "ffffffffc0001000 t name\t[module]" in place.
static bool parse_line(char *text, struct line *ret)
{
	uint64_t address = 0;
	// Digits and letters come at random, so the value is found without a branch.
	for (; isxdigit((unsigned char)*text); text++)
		address = address << 4 | (uint64_t)((*text & 0xf) + 9 * (*text >> 6));
	if (text[0] != ' ' || text[1] == '\0' || text[2] != ' ')
		return false;
	char *name = text + 3, *end = name + strcspn(name, " \t\r\n");
	const char *module = *end == '\n' ? NULL : strchr(end, '[');
	*end = '\0';
	*ret = (struct line){ address, text[1], name, module ? module : "", (size_t)(end - name) };
	return end > name;
}

static bool is_text(const struct line *line)
{
	return line->type == 't' || line->type == 'T' || line->type == 'w' || line->type == 'W';
}

/// The linker script's labels for the borders of sections.
static bool is_marker(const struct line *line)
{
	struct sonde_string name = { line->name, line->name_size };
	if (name.text[0] != '_')
		return false;
	return sonde_string_is(name, "_text") || sonde_string_is(name, "_stext") ||
	       sonde_string_is(name, "_etext") || sonde_string_is(name, "_sinittext") ||
	       sonde_string_is(name, "_einittext") ||
	       (strstr(name.text, "_text_") && (sonde_ends_with(name.text, "_text_start") ||
						sonde_ends_with(name.text, "_text_end")));
}

static void add_line(struct listing *listing, const struct line *line, struct sonde_arena *names)
{
	if (listing->base == 0 && is_text(line))
		listing->base = line->address;
	struct entry entry = { .name_size = (uint32_t)line->name_size,
			       .is_global = line->type == 'T' || line->type == 'W',
			       .is_contiguous = true };
	if (*line->module) {
		entry.module = sonde_strings_intern(&listing->modules, line->module,
						    strcspn(line->module, "]"));
		entry.is_contiguous = !sonde_starts_with(line->module, "[bpf]") &&
				      !sonde_starts_with(line->module, "[__builtin__");
	}
	if (is_text(line) && !is_marker(line))
		entry.name = sonde_arena_copy(names, line->name, line->name_size);
	sonde_ranges_add(&listing->starts, line->address, line->address + 1,
			 (uint32_t)listing->entries.count);
	sonde_vector_push(&listing->entries, entry);
}

/// The list has no sizes. A function reaches the next symbol of its own module; failing that, only
/// the rest of its page is sure to be no other module's.
static uint64_t size_of(const struct listing *listing, const struct sonde_range *start,
			const struct sonde_range *next)
{
	uint64_t rest_of_page = SMALLEST_PAGE - start->start % SMALLEST_PAGE;
	if (!next)
		return rest_of_page;
	const struct entry *entry = &listing->entries.items[start->value];
	uint64_t gap = next->start - start->start;
	uint64_t limit = entry->module ? MAX_MODULE_FUNCTION_SIZE : MAX_KERNEL_FUNCTION_SIZE;
	bool reaches_next = entry->is_contiguous && gap <= limit &&
			    listing->entries.items[next->value].module == entry->module;
	return reaches_next ? gap : SONDE_MIN(gap, rest_of_page);
}

static void fill_table(struct listing *listing, struct sonde_symbol_table *table)
{
	sonde_ranges_sort(&listing->starts);
	size_t next = 0, count = listing->starts.count;
	sonde_vector_each(start, &listing->starts) {
		while (next < count && listing->starts.items[next].start <= start->start)
			next++;
		const struct entry *entry = &listing->entries.items[start->value];
		if (!entry->name)
			continue;
		struct sonde_table_symbol symbol = { entry->name, entry->name_size,
						     entry->is_global ? SONDE_SYMBOL_EXPORTED
								      : SONDE_SYMBOL_LOCAL };
		uint64_t size =
			size_of(listing, start, next < count ? &listing->starts.items[next] : NULL);
		sonde_symbol_table_add(table, start->start, size, symbol);
	}
	sonde_symbol_table_finish(table);
}

struct sonde_error *sonde_kallsyms_read(const char *path, struct sonde_arena *names,
					struct sonde_symbol_table *table, uint64_t *ret_base)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return sonde_error_os(errno, "%s", path);
	char buffer[READ_SIZE];
	setvbuf(file, buffer, _IOFBF, sizeof buffer);
	SONDE_SCOPED(listing) listing = { 0 };
	SONDE_AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	struct line line;
	while (getline(&text, &capacity, file) > 0) {
		if (!parse_line(text, &line))
			continue;
		if (line.address != 0)
			add_line(&listing, &line, names);
		else if (is_text(&line) && listing.base == 0)
			break;
	}
	fclose(file);
	if (listing.base == 0)
		return sonde_error_new("%s hides the kernel's addresses: record as root, or see "
				       "kernel.kptr_restrict and kernel.perf_event_paranoid",
				       path);
	fill_table(&listing, table);
	*ret_base = listing.base;
	return NULL;
}

uint64_t sonde_kernel_base(const char *kallsyms_path)
{
	FILE *file = fopen(kallsyms_path, "re");
	if (!file)
		return 0;
	SONDE_AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	struct line line;
	bool is_found = false;
	for (int i = 0;
	     !is_found && i < MAX_LINES_BEFORE_TEXT && getline(&text, &capacity, file) > 0; i++)
		is_found = parse_line(text, &line) && is_text(&line);
	fclose(file);
	return is_found ? line.address : 0;
}
