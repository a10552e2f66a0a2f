#include "symbols/go_table.h"
#include "symbols/go_layout.h"

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
/// Positions among a function's tables by address, and among its other data.
enum { INLINED_CALL_TABLE = 2, INLINING_TREE_DATA = 3 };
enum { MAX_INLINING_DEPTH = 256 };

struct sonde_go_table {
	struct sonde_go_layout layout;
	SONDE_VECTOR(struct sonde_go_call) calls;
};

struct function {
	uint64_t entry_svma;
	uint32_t name, start_line, first_file;
	/// Offsets of tables from address to value. 0 stands for no table.
	uint32_t sp_table, file_table, line_table, inlined_call_table;
	/// UINT32_MAX if there is none.
	uint32_t inlining_tree;
	uint8_t flags;
};

struct sonde_go_table *sonde_go_table_open(const struct sonde_elf *elf)
{
	struct sonde_go_layout layout;
	if (!sonde_go_layout_find(elf, &layout))
		return NULL;
	struct sonde_go_table *table = SONDE_NEW(struct sonde_go_table);
	table->layout = layout;
	return table;
}

void sonde_go_table_destroy(struct sonde_go_table *table)
{
	if (table)
		sonde_vector_deinit(&table->calls);
	free(table);
}

static uint32_t word_at(struct sonde_cursor words, uint64_t index)
{
	sonde_cursor_skip(&words, index * 4);
	return sonde_cursor_le32(&words);
}

static const char *text_at(struct sonde_cursor texts, uint32_t offset)
{
	sonde_cursor_skip(&texts, offset);
	return sonde_cursor_cstr(&texts);
}

static bool read_function(const struct sonde_go_layout *layout, uint32_t offset,
			  struct function *ret)
{
	struct sonde_cursor in = sonde_cursor_from(layout->functions, offset);
	ret->entry_svma = layout->text_svma + sonde_cursor_le32(&in);
	ret->name = sonde_cursor_le32(&in);
	sonde_cursor_skip(&in, 8); // size of arguments, call of deferreturn
	ret->sp_table = sonde_cursor_le32(&in);
	ret->file_table = sonde_cursor_le32(&in);
	ret->line_table = sonde_cursor_le32(&in);
	uint64_t table_count = sonde_cursor_le32(&in);
	ret->first_file = sonde_cursor_le32(&in);
	ret->start_line = layout->has_start_lines ? sonde_cursor_le32(&in) : 0;
	sonde_cursor_skip(&in, 1); // kind, whose numbers change between releases
	ret->flags = sonde_cursor_u8(&in);
	sonde_cursor_skip(&in, 1);
	uint8_t data_count = sonde_cursor_u8(&in);
	ret->inlined_call_table =
		word_at(sonde_cursor_take(&in, table_count * 4), INLINED_CALL_TABLE);
	ret->inlining_tree =
		data_count > INLINING_TREE_DATA ? word_at(in, INLINING_TREE_DATA) : UINT32_MAX;
	return !in.failed;
}

/// The index has pairs of entry and record offset, and then the end of the last function.
static bool find_function(const struct sonde_go_layout *layout, uint64_t svma, struct function *ret)
{
	uint64_t offset = svma - layout->text_svma, low = 0, high = layout->function_count + 1ull;
	while (low < high) {
		uint64_t middle = (low + high) / 2;
		if (word_at(layout->functions, middle * 2) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && low <= layout->function_count &&
	       read_function(layout, word_at(layout->functions, low * 2 - 1), ret) &&
	       ret->entry_svma <= svma;
}

/// Tables hold pairs of a step in value and a step in address. Negative if there is no value.
static int32_t value_at(const struct sonde_go_layout *layout, const struct function *function,
			uint32_t table, uint64_t svma)
{
	if (table == 0)
		return -1;
	struct sonde_cursor in = sonde_cursor_from(layout->value_tables, table);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = function->entry_svma;;) {
		uint64_t step = sonde_cursor_varint(&in);
		if (step == 0 && end != function->entry_svma)
			return -1;
		value += (uint32_t)sonde_unzigzag(step);
		end += sonde_cursor_varint(&in) * layout->instruction_size;
		if (in.failed)
			return -1;
		if (svma < end)
			return (int32_t)value;
	}
}

static bool is_injected(const char *name)
{
	return strcmp(name, "runtime.asyncPreempt") == 0 || strcmp(name, "runtime.sigpanic") == 0 ||
	       strcmp(name, "runtime.sigpanic0") == 0 || strcmp(name, "runtime.debugCallV2") == 0;
}

bool sonde_go_table_frame(struct sonde_go_table *table, uint64_t svma, struct sonde_go_frame *ret)
{
	struct function function;
	if (!find_function(&table->layout, svma, &function))
		return false;
	int32_t sp_delta = value_at(&table->layout, &function, function.sp_table, svma);
	if (sp_delta < 0)
		return false;
	*ret = (struct sonde_go_frame){
		.function_svma = function.entry_svma,
		.sp_delta = (uint64_t)sp_delta,
		.is_outermost = function.flags & FLAG_TOP_FRAME,
		.switches_stack = function.flags & FLAG_WRITES_SP,
		.is_injected = is_injected(text_at(table->layout.names, function.name)),
	};
	return true;
}

static struct sonde_go_call position_at(const struct sonde_go_layout *layout,
					const struct function *function, uint64_t svma)
{
	int32_t file = value_at(layout, function, function->file_table, svma);
	int32_t line = value_at(layout, function, function->line_table, svma);
	struct sonde_go_call call = { text_at(layout->names, function->name), "", 0,
				      function->start_line };
	if (file >= 0 && line >= 0) {
		uint32_t name = word_at(layout->unit_files,
					(uint64_t)function->first_file + (uint32_t)file);
		call.file = text_at(layout->file_names, name);
		call.line = (uint32_t)line;
	}
	return call;
}

/// Names the call, and moves `svma` to an instruction that has the position of its call site.
static bool read_inlined_call(const struct sonde_go_layout *layout, const struct function *function,
			      uint32_t index, struct sonde_go_call *call, uint64_t *svma)
{
	bool is_new = layout->has_start_lines;
	struct sonde_cursor in = sonde_cursor_from(layout->function_data, function->inlining_tree);
	sonde_cursor_skip(&in, is_new ? index * UINT64_C(16) + 4 : index * UINT64_C(20) + 12);
	uint32_t name = sonde_cursor_le32(&in);
	*svma = function->entry_svma + sonde_cursor_le32(&in);
	call->declared_line = is_new ? sonde_cursor_le32(&in) : 0;
	call->function = text_at(layout->names, name);
	// A name from the middle of another means that this release keeps the tree elsewhere.
	bool starts_name = name == 0 || *text_at(layout->names, name - 1) == '\0';
	return !in.failed && starts_name && *call->function &&
	       value_at(layout, function, function->line_table, *svma) >= 0;
}

/// Innermost first. False if the tree is unreadable.
static bool collect_calls(struct sonde_go_table *table, const struct function *function,
			  uint64_t svma)
{
	const struct sonde_go_layout *layout = &table->layout;
	while (table->calls.count < MAX_INLINING_DEPTH) {
		struct sonde_go_call call = position_at(layout, function, svma);
		int32_t index = value_at(layout, function, function->inlined_call_table, svma);
		if (index >= 0 &&
		    !read_inlined_call(layout, function, (uint32_t)index, &call, &svma))
			return false;
		sonde_vector_push(&table->calls, call);
		if (index < 0)
			return true;
	}
	return false;
}

size_t sonde_go_table_calls(struct sonde_go_table *table, uint64_t svma,
			    const struct sonde_go_call **ret)
{
	struct function function;
	// Padding, and C code that Go's linker placed, lie outside every function's tables.
	if (!find_function(&table->layout, svma, &function) ||
	    value_at(&table->layout, &function, function.sp_table, svma) < 0)
		return 0;
	table->calls.count = 0;
	if (!collect_calls(table, &function, svma)) {
		table->calls.count = 0;
		sonde_vector_push(
			&table->calls,
			(struct sonde_go_call){ text_at(table->layout.names, function.name), "", 0,
						function.start_line });
	}
	struct sonde_go_call *calls = table->calls.items;
	for (size_t i = 0, j = table->calls.count - 1; i < j; i++, j--) {
		struct sonde_go_call swapped = calls[i];
		calls[i] = calls[j];
		calls[j] = swapped;
	}
	*ret = calls;
	return *calls[0].function ? table->calls.count : 0;
}
