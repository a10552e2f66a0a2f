#include "base/text.h"
#include "formats/firefox/reader.h"
#include "profile/builder.h"

enum { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

/// A marker whose end has not been seen.
struct open_marker {
	struct sonde_marker marker;
	/// The one before it with the same name, plus one.
	uint32_t outer;
	bool has_ended;
};

struct markers {
	const struct firefox_stacks *stacks;
	struct sonde_profile *profile;
	struct sonde_json_reader json;
	/// Holds the fields of open markers, and all texts.
	struct sonde_arena arena;
	SONDE_VECTOR(struct open_marker) open;
	struct sonde_map innermost_by_name;
	// Of the marker that is being read.
	struct sonde_marker marker;
	int64_t phase;
	uint32_t type;
	SONDE_VECTOR(struct sonde_field) fields;
};

static void markers_deinit(struct markers *markers)
{
	sonde_json_reader_deinit(&markers->json);
	sonde_arena_deinit(&markers->arena);
	free(markers->open.items);
	sonde_map_deinit(&markers->innermost_by_name);
	free(markers->fields.items);
}

/// Gecko keeps a marker's stack as a thread with one sample, whose first cell is the stack.
static int64_t read_gecko_stack(struct markers *markers)
{
	struct firefox_part thread = { 0 };
	sonde_json_each_key(&markers->json, key)
		if (!sonde_string_is(key, "samples") ||
		    !sonde_firefox_parse_table(&markers->json, key, &thread, markers->profile))
			sonde_json_skip(&markers->json);
	int64_t stack = firefox_cell(&thread, SAMPLE_STACK, 0);
	sonde_firefox_free_part(&thread);
	return stack;
}

static int64_t read_cause(struct sonde_json_reader *json)
{
	int64_t stack = FIREFOX_NULL;
	sonde_json_each_key(json, key) {
		if (sonde_string_is(key, "stack"))
			stack = sonde_json_read_int(json, FIREFOX_NULL);
		else
			sonde_json_skip(json);
	}
	return stack;
}

static void read_field(struct markers *markers, uint32_t key)
{
	struct sonde_json_reader *json = &markers->json;
	struct sonde_field field = { key, SONDE_FIELD_TEXT };
	struct sonde_decimal number;
	enum sonde_json_type type = sonde_json_peek(json);
	if (type == SONDE_JSON_STRING) {
		field.text = sonde_json_read_string(json);
		field.text.text =
			sonde_arena_copy(&markers->arena, field.text.text ?: "", field.text.size);
	} else if (type == SONDE_JSON_BOOL) {
		field.text.text = sonde_json_read_bool(json) ? "true" : "false";
		field.text.size = strlen(field.text.text);
	} else if (!sonde_json_read_decimal(json, &number)) {
		return;
	} else if (number.exponent == 0 && number.digits <= INT64_MAX) {
		field.type = SONDE_FIELD_INTEGER;
		field.integer = sonde_decimal_scale(number, 0);
	} else {
		field.type = SONDE_FIELD_REAL;
		field.real = sonde_decimal_to_real(number);
	}
	sonde_vector_push(&markers->fields, field);
}

/// Before markers had phases, their data held their times.
static bool read_old_timing(struct markers *markers, struct sonde_string key)
{
	struct sonde_json_reader *json = &markers->json;
	if (sonde_string_is(key, "startTime")) {
		markers->marker.start_ns =
			sonde_json_read_scaled(json, 6, markers->marker.start_ns);
	} else if (sonde_string_is(key, "endTime")) {
		markers->marker.end_ns = sonde_json_read_scaled(json, 6, FIREFOX_NULL);
		markers->phase = PHASE_INTERVAL;
	} else if (sonde_string_is(key, "interval")) {
		struct sonde_string side = sonde_json_read_string(json);
		if (sonde_string_is(side, "start"))
			markers->phase = PHASE_START;
		else if (sonde_string_is(side, "end"))
			markers->phase = PHASE_END;
	} else {
		return false;
	}
	return true;
}

static void read_payload(struct markers *markers, bool is_old)
{
	struct sonde_json_reader *json = &markers->json;
	int64_t stack = FIREFOX_NULL;
	sonde_json_each_key(json, key) {
		if (is_old && read_old_timing(markers, key))
			continue;
		uint32_t id = sonde_profile_bytes(markers->profile, key.text, key.size);
		struct sonde_string name = sonde_strings_get(&markers->profile->strings, id);
		bool is_object = sonde_json_peek(json) == SONDE_JSON_OBJECT;
		if (sonde_string_is(name, "type"))
			markers->type = sonde_json_intern(json, &markers->profile->strings);
		else if (is_object && sonde_string_is(name, "cause"))
			stack = read_cause(json);
		else if (is_object && sonde_string_is(name, "stack"))
			stack = read_gecko_stack(markers);
		else if (!sonde_string_is(name, FIREFOX_COLOR_KEY))
			read_field(markers, id);
	}
	// Firefox sometimes gives a stack of another thread, which this one's table may lack.
	if ((uint64_t)stack < markers->stacks->of_row.count)
		markers->marker.stack = firefox_stack(markers->stacks, stack);
}

static void apply_schema(struct markers *markers)
{
	struct sonde_profile *profile = markers->profile;
	const struct firefox_stacks *stacks = markers->stacks;
	bool is_ours = sonde_starts_with(sonde_profile_text(profile, markers->type), "sonde:");
	sonde_vector_each(field, &markers->fields) {
		uint32_t format = sonde_map_get(&stacks->reader->document->field_formats,
						sonde_map_pair(markers->type, field->key));
		if (field->type == SONDE_FIELD_INTEGER && format == FIREFOX_DECIMAL) {
			*field = (struct sonde_field){ field->key, SONDE_FIELD_REAL,
						       .real = (double)field->integer };
		} else if (field->type == SONDE_FIELD_INTEGER && format == FIREFOX_STRING_INDEX &&
			   (uint64_t)field->integer < stacks->strings->strings.count) {
			uint32_t text = sonde_firefox_string(stacks, field->integer);
			field->type = SONDE_FIELD_TEXT;
			field->text = sonde_strings_get(&profile->strings, text);
		}
		const char *key = sonde_profile_text(profile, field->key);
		if (is_ours && key[0] == '_')
			field->key = sonde_profile_string(profile, key + 1);
	}
	markers->marker.fields = markers->fields.items;
	markers->marker.field_count = markers->fields.count;
}

static void add(struct markers *markers, struct sonde_marker marker)
{
	if (marker.start_ns == FIREFOX_NULL)
		marker.start_ns = marker.end_ns;
	if (marker.start_ns == FIREFOX_NULL)
		return;
	if (marker.end_ns < marker.start_ns)
		marker.end_ns = FIREFOX_NULL;
	marker.start_ns = firefox_shifted(markers->stacks->reader, marker.start_ns);
	marker.end_ns = firefox_shifted(markers->stacks->reader, marker.end_ns);
	sonde_profile_add_marker(markers->profile, &marker);
}

static void open_marker(struct markers *markers)
{
	struct open_marker open = { markers->marker, sonde_map_get(&markers->innermost_by_name,
								   markers->marker.name) };
	if (open.marker.field_count > 0)
		open.marker.fields =
			sonde_arena_copy(&markers->arena, open.marker.fields,
					 open.marker.field_count * sizeof *open.marker.fields);
	open.marker.end_ns = FIREFOX_NULL;
	sonde_vector_push(&markers->open, open);
	sonde_map_set(&markers->innermost_by_name, open.marker.name, (uint32_t)markers->open.count);
}

/// An end without a start becomes an instant.
static void close_marker(struct markers *markers, int64_t end_ns)
{
	struct sonde_marker marker = markers->marker;
	uint32_t id = sonde_map_get(&markers->innermost_by_name, marker.name);
	marker.start_ns = end_ns;
	marker.end_ns = FIREFOX_NULL;
	if (id) {
		struct open_marker *open = &markers->open.items[id - 1];
		sonde_map_set(&markers->innermost_by_name, marker.name, open->outer);
		open->has_ended = true;
		if (marker.field_count <= open->marker.field_count)
			marker = open->marker;
		marker.stack = open->marker.stack ?: marker.stack;
		marker.start_ns = open->marker.start_ns;
		marker.end_ns = end_ns;
	}
	add(markers, marker);
}

static void read_marker(struct markers *markers, const struct firefox_part *part, size_t row)
{
	const struct firefox_stacks *stacks = markers->stacks;
	int64_t old_time = firefox_cell(part, MARKER_TIME, row);
	bool is_old = old_time != FIREFOX_NULL;
	markers->marker = (struct sonde_marker){
		is_old ? old_time : firefox_cell(part, MARKER_START, row),
		firefox_cell(part, MARKER_END, row),
		markers->marker.thread,
		sonde_firefox_string(stacks, firefox_cell(part, MARKER_NAME, row)),
		sonde_firefox_category(stacks->reader, firefox_cell(part, MARKER_CATEGORY, row)),
	};
	markers->phase = firefox_cell(part, MARKER_PHASE, row);
	markers->type = 0;
	markers->fields.count = 0;
	if (firefox_cell(part, MARKER_DATA, row) == 1 && sonde_json_next_item(&markers->json))
		read_payload(markers, is_old);
	apply_schema(markers);
	if (markers->phase == PHASE_START) {
		open_marker(markers);
	} else if (markers->phase == PHASE_END) {
		close_marker(markers, is_old ? old_time : markers->marker.end_ns);
	} else {
		if (markers->phase != PHASE_INTERVAL)
			markers->marker.end_ns = FIREFOX_NULL;
		add(markers, markers->marker);
	}
}

void sonde_firefox_read_markers(const struct firefox_stacks *stacks, struct firefox_part *part,
				uint32_t thread)
{
	SONDE_SCOPED(markers)
	markers = { stacks, stacks->reader->profile, sonde_json_reader_over(&part->payloads, 0),
		    .marker.thread = thread };
	sonde_json_enter_array(&markers.json);
	for (size_t row = 0; row < part->columns[MARKER_NAME].count; row++)
		read_marker(&markers, part, row);
	sonde_vector_each(open, &markers.open)
		if (!open->has_ended)
			add(&markers, open->marker);
}
