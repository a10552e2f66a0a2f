#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/entry.h"
#include "symbols/source_path.h"
#include <dwarf.h>

/// Rows are not kept. The program that makes them is run once, and its state is saved this often,
/// so that a search reruns only a few of them.
enum { ROWS_PER_CHECKPOINT = 32 };

struct row {
	uint64_t svma;
	uint32_t file, line, column;
	/// Where the program goes on.
	uint32_t offset;
};

struct source_file {
	const char *name;
	uint64_t folder;
	/// Made on first use.
	const char *path;
};

struct file_list {
	struct source_file *items;
	size_t count, capacity;
};

struct sonde_dwarf_lines {
	struct file_list folders, files;
	struct sonde_cursor program, operand_counts;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	bool is_indexed;
	/// Values are positions in `checkpoints`.
	struct sonde_ranges ranges;
	SONDE_VECTOR(struct row) checkpoints;
};

static void read_version_4_files(struct sonde_dwarf_lines *lines, struct sonde_cursor *in,
				 const char *working_folder)
{
	sonde_vector_push(&lines->folders, (struct source_file){ working_folder });
	for (const char *name; *(name = sonde_cursor_cstr(in));)
		sonde_vector_push(&lines->folders, (struct source_file){ name });
	sonde_vector_push(&lines->files, (struct source_file){ "" });
	for (const char *name; *(name = sonde_cursor_cstr(in));) {
		sonde_vector_push(&lines->files,
				  (struct source_file){ name, sonde_cursor_varint(in) });
		sonde_cursor_varint(in); // time
		sonde_cursor_varint(in); // size
	}
}

static void read_version_5_list(const struct sonde_dwarf_unit *unit, struct sonde_cursor *in,
				struct file_list *list)
{
	uint8_t column_count = sonde_cursor_u8(in);
	struct sonde_cursor columns = *in;
	for (unsigned i = 0; i < 2u * column_count; i++)
		sonde_cursor_varint(in);
	uint64_t count = sonde_cursor_varint(in);
	if (count > sonde_cursor_left(in))
		sonde_cursor_fail(in);
	while (count-- > 0 && !in->failed) {
		struct source_file file = { "" };
		struct sonde_cursor column = columns;
		for (unsigned i = 0; i < column_count; i++) {
			uint64_t content = sonde_cursor_varint(&column);
			struct sonde_dwarf_value value = sonde_dwarf_read_value(
				unit, in, (uint16_t)sonde_cursor_varint(&column));
			if (content == DW_LNCT_path)
				file.name = sonde_dwarf_value_text(unit, SONDE_DEBUG_LINE, value);
			else if (content == DW_LNCT_directory_index)
				file.folder = value.number;
		}
		sonde_vector_push(list, file);
	}
}

static bool read_header(const struct sonde_dwarf_unit *unit, struct sonde_dwarf_lines *lines)
{
	// The table has an offset size of its own.
	struct sonde_dwarf_unit sizes = *unit;
	struct sonde_cursor all =
		sonde_dwarf_bytes(unit->file, SONDE_DEBUG_LINE, unit->lines_offset);
	lines->program = sonde_dwarf_take_record(&all, &sizes.offset_size);
	uint16_t version = sonde_cursor_le16(&lines->program);
	sonde_cursor_skip(&lines->program, version >= 5 ? 2 : 0); // address and segment sizes
	struct sonde_cursor in = sonde_cursor_take(
		&lines->program, sonde_cursor_le(&lines->program, sizes.offset_size));
	lines->instruction_size = sonde_cursor_u8(&in);
	sonde_cursor_skip(&in, version >= 4 ? 2 : 1); // operations per instruction, statement flag
	lines->line_base = (int8_t)sonde_cursor_u8(&in);
	lines->line_range = sonde_cursor_u8(&in);
	lines->first_special = sonde_cursor_u8(&in);
	lines->operand_counts = sonde_cursor_take(&in, lines->first_special - UINT64_C(1));
	if (version >= 5) {
		read_version_5_list(&sizes, &in, &lines->folders);
		read_version_5_list(&sizes, &in, &lines->files);
	} else {
		read_version_4_files(lines, &in, unit->folder);
	}
	return !in.failed && version >= 2 && version <= 5 && lines->line_range > 0 &&
	       sonde_cursor_left(&lines->program) < UINT32_MAX;
}

static struct sonde_dwarf_lines *lines_of(struct sonde_dwarf_unit *unit)
{
	if (!unit->lines) {
		unit->lines = SONDE_NEW(struct sonde_dwarf_lines);
		if (!unit->has_lines || !read_header(unit, unit->lines)) {
			unit->file->is_damaged |= unit->has_lines;
			unit->lines->files.count = 0;
			unit->lines->is_indexed = true;
		}
	}
	return unit->lines;
}

void sonde_dwarf_lines_destroy(struct sonde_dwarf_lines *lines)
{
	if (!lines)
		return;
	sonde_vector_deinit(&lines->folders);
	sonde_vector_deinit(&lines->files);
	sonde_vector_deinit(&lines->checkpoints);
	sonde_ranges_deinit(&lines->ranges);
	free(lines);
}

const char *sonde_dwarf_file_path(struct sonde_dwarf_unit *unit, uint64_t number,
				  struct sonde_strings *texts)
{
	if (unit->skeleton)
		unit = unit->skeleton;
	struct sonde_dwarf_lines *lines = lines_of(unit);
	struct source_file *file = number < lines->files.count ? &lines->files.items[number] : NULL;
	if (!file || !*file->name || file->folder >= lines->folders.count)
		return "";
	if (!file->path) {
		// Folder 0 is the compiler's working folder, which the others may be relative to.
		const char *working_folder = lines->folders.items[0].name;
		const char *folder = lines->folders.items[file->folder].name;
		SONDE_AUTO_FREE char *path = sonde_source_path(
			working_folder, strcmp(folder, working_folder) ? folder : "", file->name);
		file->path = sonde_strings_keep(texts, path, strlen(path));
	}
	return file->path;
}

enum step { NO_ROW, ROW, END_OF_SEQUENCE, END_OF_PROGRAM };

static enum step run_extended(struct sonde_cursor *in, struct row *row)
{
	struct sonde_cursor body = sonde_cursor_take(in, sonde_cursor_varint(in));
	uint8_t operation = sonde_cursor_u8(&body);
	if (operation == DW_LNE_set_address)
		row->svma = sonde_cursor_le(&body, sonde_cursor_left(&body));
	return operation == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static inline enum step run_operation(const struct sonde_dwarf_lines *lines,
				      struct sonde_cursor *in, struct row *row)
{
	uint8_t operation = sonde_cursor_u8(in);
	if (operation >= lines->first_special) {
		unsigned steps = operation - lines->first_special;
		row->svma += (uint64_t)(steps / lines->line_range) * lines->instruction_size;
		row->line += (uint32_t)lines->line_base + steps % lines->line_range;
		return ROW;
	}
	switch (operation) {
	case 0:
		return run_extended(in, row);
	case DW_LNS_copy:
		return ROW;
	case DW_LNS_advance_pc:
		row->svma += sonde_cursor_varint(in) * lines->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)sonde_cursor_sleb(in);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)sonde_cursor_varint(in);
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)sonde_cursor_varint(in);
		break;
	case DW_LNS_const_add_pc:
		row->svma += (uint64_t)((255 - lines->first_special) / lines->line_range) *
			     lines->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->svma += sonde_cursor_le16(in);
		break;
	default:
		for (unsigned i = lines->operand_counts.at[operation - 1]; i > 0; i--)
			sonde_cursor_varint(in);
	}
	return NO_ROW;
}

static enum step next_row(const struct sonde_dwarf_lines *lines, struct row *row)
{
	struct sonde_cursor in = sonde_cursor_from(lines->program, row->offset);
	enum step step = NO_ROW;
	while (step == NO_ROW && sonde_cursor_left(&in) > 0)
		step = run_operation(lines, &in, row);
	row->offset = (uint32_t)(in.at - lines->program.at);
	return step == NO_ROW || in.failed ? END_OF_PROGRAM : step;
}

static void build_index(struct sonde_dwarf_lines *lines, const struct sonde_ranges *code)
{
	struct row row = { 0 };
	for (enum step step = NO_ROW; step != END_OF_PROGRAM;) {
		row = (struct row){ .file = 1, .line = 1, .offset = row.offset };
		step = next_row(lines, &row);
		bool is_discarded = !sonde_ranges_find(code, row.svma);
		while (step == ROW) {
			struct row first = row;
			for (int i = 0; i < ROWS_PER_CHECKPOINT && step == ROW; i++)
				step = next_row(lines, &row);
			if (is_discarded)
				continue;
			sonde_ranges_add(&lines->ranges, first.svma, row.svma,
					 (uint32_t)lines->checkpoints.count);
			sonde_vector_push(&lines->checkpoints, first);
		}
	}
	sonde_ranges_sort(&lines->ranges);
	lines->is_indexed = true;
}

struct sonde_dwarf_position sonde_dwarf_position_at(struct sonde_dwarf_unit *unit, uint64_t svma,
						    struct sonde_strings *texts)
{
	struct sonde_dwarf_lines *lines = lines_of(unit);
	if (!lines->is_indexed)
		build_index(lines, unit->file->code);
	const struct sonde_range *range = sonde_ranges_find(&lines->ranges, svma);
	if (!range)
		return (struct sonde_dwarf_position){ "", 0, 0 };
	struct row row = lines->checkpoints.items[range->value], next = row;
	while (next_row(lines, &next) == ROW && next.svma <= svma)
		row = next;
	return (struct sonde_dwarf_position){ sonde_dwarf_file_path(unit, row.file, texts),
					      row.line, row.column };
}
