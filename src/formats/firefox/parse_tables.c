// Processed tables are objects of columns. Gecko tables are rows, with a schema beside them.
#include "formats/firefox/document.h"
#include <math.h>

enum cell_kind { INTEGER, MILLISECONDS, REAL, BOOLEAN, PAYLOAD };
enum { MAX_GECKO_COLUMNS = 32, MILLISECOND_DIGITS = 6, BATCH_SIZE = 256 };

static const struct column {
	const char *table, *key;
	enum cell_kind kind;
} columns[FIREFOX_COLUMN_COUNT] = {
	[SAMPLE_STACK] = { "samples", "stack" },
	[SAMPLE_TIME] = { "samples", "time", MILLISECONDS },
	[SAMPLE_TIME_DELTA] = { "samples", "timeDeltas", MILLISECONDS },
	[SAMPLE_WEIGHT] = { "samples", "weight", REAL },
	[SAMPLE_CPU] = { "samples", "threadCPUDelta" },
	[SAMPLE_COUNT] = { "samples", "count", REAL },
	[STACK_FRAME] = { "stackTable", "frame" },
	[STACK_PREFIX] = { "stackTable", "prefix" },
	[STACK_PREFIX_OFFSET] = { "stackTable", "prefixOffset" },
	[FRAME_LOCATION] = { "frameTable", "location" },
	[FRAME_FUNC] = { "frameTable", "func" },
	[FRAME_ADDRESS] = { "frameTable", "address" },
	[FRAME_INLINE_DEPTH] = { "frameTable", "inlineDepth" },
	[FRAME_CATEGORY] = { "frameTable", "category" },
	[FRAME_LINE] = { "frameTable", "line" },
	[FRAME_COLUMN] = { "frameTable", "column" },
	[FRAME_LIB] = { "frameTable", "lib" },
	[FRAME_FLAGS] = { "frameTable", "flags" },
	[FUNC_NAME] = { "funcTable", "name" },
	[FUNC_IS_JS] = { "funcTable", "isJS", BOOLEAN },
	[FUNC_RESOURCE] = { "funcTable", "resource" },
	[FUNC_FILE_NAME] = { "funcTable", "fileName" },
	[FUNC_SOURCE] = { "funcTable", "source" },
	[FUNC_LINE] = { "funcTable", "lineNumber" },
	[FUNC_COLUMN] = { "funcTable", "columnNumber" },
	[FUNC_FLAGS] = { "funcTable", "flags" },
	[RESOURCE_LIB] = { "resourceTable", "lib" },
	[RESOURCE_NAME] = { "resourceTable", "name" },
	[RESOURCE_TYPE] = { "resourceTable", "type" },
	[SOURCE_FILE_NAME] = { "sources", "filename" },
	[MARKER_NAME] = { "markers", "name" },
	[MARKER_START] = { "markers", "startTime", MILLISECONDS },
	[MARKER_END] = { "markers", "endTime", MILLISECONDS },
	[MARKER_TIME] = { "markers", "time", MILLISECONDS },
	[MARKER_PHASE] = { "markers", "phase" },
	[MARKER_CATEGORY] = { "markers", "category" },
	[MARKER_DATA] = { "markers", "data", PAYLOAD },
};

static bool equals(struct sonde_string string, const char *text)
{
	return string.size > 0 && string.text[0] == text[0] && strlen(text) == string.size &&
	       memcmp(string.text, text, string.size) == 0;
}

static const struct column *column_named(const char *table, struct sonde_string key)
{
	for (const struct column *column = columns; column < columns + SONDE_COUNT(columns);
	     column++)
		if (equals(key, column->key) && strcmp(column->table, table) == 0)
			return column;
	return NULL;
}

static int64_t read_rare_cell(struct sonde_json_reader *json, enum cell_kind kind,
			      struct firefox_part *part)
{
	if (kind == BOOLEAN)
		return sonde_json_read_bool(json);
	if (kind == REAL) {
		// Adding 0 turns -0.0, whose bits mean null, into 0.
		double real = sonde_json_read_real(json, NAN) + 0.0;
		int64_t bits = FIREFOX_NULL;
		if (isfinite(real))
			memcpy(&bits, &real, sizeof bits);
		return bits;
	}
	if (sonde_json_peek(json) != SONDE_JSON_OBJECT) {
		sonde_json_skip(json);
		return FIREFOX_NULL;
	}
	if (part->payloads.size == 0)
		sonde_buffer_add_byte(&part->payloads, '[');
	sonde_json_copy(json, &part->payloads);
	sonde_buffer_add_byte(&part->payloads, ',');
	return 1;
}

static inline int64_t read_cell(struct sonde_json_reader *json, enum cell_kind kind,
				struct firefox_part *part)
{
	if (kind == INTEGER)
		return sonde_json_read_int(json, FIREFOX_NULL);
	if (kind == MILLISECONDS)
		return sonde_json_read_scaled(json, MILLISECOND_DIGITS, FIREFOX_NULL);
	return read_rare_cell(json, kind, part);
}

static void read_numbers(struct sonde_json_reader *json, int decimals, struct sonde_integers *cells)
{
	for (bool has_more = sonde_json_enter_array(json); has_more;) {
		sonde_vector_reserve(cells, cells->count + BATCH_SIZE);
		size_t count = sonde_json_read_numbers(json, decimals, FIREFOX_NULL,
						       cells->items + cells->count, BATCH_SIZE);
		cells->count += count;
		has_more = count == BATCH_SIZE;
	}
}

static void read_column(struct sonde_json_reader *json, const struct column *column,
			struct firefox_part *part)
{
	struct sonde_integers *cells = &part->columns[column - columns];
	if (column->kind == INTEGER || column->kind == MILLISECONDS) {
		read_numbers(json, column->kind == INTEGER ? 0 : MILLISECOND_DIGITS, cells);
		return;
	}
	sonde_json_each_item(json) {
		int64_t cell = read_rare_cell(json, column->kind, part);
		// The last number before a cut may lack digits.
		if (SONDE_LIKELY(!json->has_stopped))
			sonde_vector_push(cells, cell);
	}
}

struct schema {
	const struct column *at[MAX_GECKO_COLUMNS];
	size_t width;
	bool is_known;
};

static void read_schema(struct sonde_json_reader *json, const char *table, struct schema *schema)
{
	*schema = (struct schema){ .is_known = true };
	sonde_json_each_key(json, key) {
		const struct column *column = column_named(table, key);
		uint64_t position = (uint64_t)sonde_json_read_int(json, -1);
		if (column && position < MAX_GECKO_COLUMNS) {
			schema->at[position] = column;
			schema->width = SONDE_MAX(schema->width, position + 1);
		}
	}
}

static void read_rows(struct sonde_json_reader *json, const struct schema *schema,
		      struct firefox_part *part)
{
	sonde_json_each_item(json) {
		int64_t cells[MAX_GECKO_COLUMNS];
		size_t count = 0;
		sonde_json_each_item(json) {
			if (count < schema->width && schema->at[count])
				cells[count] = read_cell(json, schema->at[count]->kind, part);
			else
				sonde_json_skip(json);
			count++;
		}
		// A row leaves out the nulls at its end.
		for (size_t i = 0; i < schema->width && !json->has_stopped; i++)
			if (schema->at[i])
				sonde_vector_push(&part->columns[schema->at[i] - columns],
						  i < count ? cells[i] : FIREFOX_NULL);
	}
}

static void read_table(struct sonde_json_reader *json, const char *table, struct firefox_part *part,
		       struct sonde_profile *profile)
{
	struct schema schema = { 0 };
	SONDE_SCOPED(sonde_buffer) early_data = { 0 };
	sonde_json_each_key(json, key) {
		const struct column *column = column_named(table, key);
		if (sonde_string_is(key, "schema"))
			read_schema(json, table, &schema);
		else if (sonde_string_is(key, "data") && schema.is_known)
			read_rows(json, &schema, part);
		else if (sonde_string_is(key, "data"))
			sonde_json_copy(json, &early_data);
		else if (sonde_string_is(key, "weightType"))
			part->weight_type = sonde_json_intern(json, &profile->strings);
		else if (column)
			read_column(json, column, part);
		else
			sonde_json_skip(json);
	}
	// Only now is it known whether "data" held rows or was the markers' column.
	SONDE_SCOPED(sonde_json_reader) data = sonde_json_reader_over(&early_data, 0);
	if (schema.is_known)
		read_rows(&data, &schema, part);
	else if (strcmp(table, columns[MARKER_DATA].table) == 0)
		read_column(&data, &columns[MARKER_DATA], part);
}

bool sonde_firefox_parse_table(struct sonde_json_reader *json, struct sonde_string name,
			       struct firefox_part *part, struct sonde_profile *profile)
{
	for (size_t i = 0; i < SONDE_COUNT(columns); i++) {
		if (equals(name, columns[i].table)) {
			read_table(json, columns[i].table, part, profile);
			return true;
		}
	}
	return false;
}
