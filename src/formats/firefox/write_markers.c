// Markers. Those of one name share a schema, which lists every field that any of them has.
#include "formats/firefox/document.h"
#include "formats/firefox/writer.h"
#include "formats/json_format.h"

enum { PHASE_INSTANT = 0, PHASE_INTERVAL = 1 };

static void note_field(struct firefox_writer *writer, uint32_t name,
		       const struct sonde_field *field)
{
	uint32_t id = sonde_map_intern(&writer->field_ids, sonde_map_pair(name, field->key),
				       (uint32_t)writer->fields.count + 1);
	if (id > writer->fields.count)
		sonde_vector_push(&writer->fields,
				  (struct firefox_field){ name, field->key, field->type });
	// A value of any type can be shown as text.
	else if (writer->fields.items[id - 1].type != field->type)
		writer->fields.items[id - 1].type = SONDE_FIELD_TEXT;
}

static int compare_fields(const void *a, const void *b)
{
	const struct firefox_field *left = a, *right = b;
	return SONDE_COMPARE(left->marker_name, right->marker_name)
		       ?: SONDE_COMPARE(left->key, right->key);
}

void sonde_firefox_survey_markers(struct firefox_writer *writer)
{
	for (uint32_t thread = 0; thread < writer->profile->threads.count; thread++) {
		SONDE_SCOPED(sonde_markers)
		markers = sonde_markers_of_thread(writer->profile, thread);
		for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));) {
			firefox_string(writer, marker->name);
			firefox_category(writer, marker->category);
			for (size_t i = 0; i < marker->field_count; i++)
				note_field(writer, marker->name, &marker->fields[i]);
		}
	}
	sonde_vector_sort(&writer->fields, compare_fields);
}

/// The prefix keeps a name such as "Network" from being taken for one of Firefox's own types.
static void write_type(struct firefox_writer *writer, uint32_t name)
{
	SONDE_AUTO_FREE char *type =
		sonde_format("sonde:%s", sonde_profile_text(writer->profile, name));
	sonde_json_string(writer->json, type);
}

/// Keys that mean something to the profiler get "_" before them, as do those that start with it.
static char *field_key(const struct sonde_profile *profile, uint32_t key)
{
	const char *text = sonde_profile_text(profile, key);
	bool is_taken = text[0] == '_' || strcmp(text, "type") == 0 || strcmp(text, "cause") == 0 ||
			strcmp(text, "innerWindowID") == 0;
	return sonde_format("%s%s", is_taken ? "_" : "", text);
}

static void write_field_schema(struct firefox_writer *writer, const struct firefox_field *field)
{
	static const char *const formats[] = { [SONDE_FIELD_TEXT] = "string",
					       [SONDE_FIELD_INTEGER] = "integer",
					       [SONDE_FIELD_REAL] = "decimal" };
	struct sonde_json *json = writer->json;
	SONDE_AUTO_FREE char *key = field_key(writer->profile, field->key);
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "key"), key);
	sonde_json_string(sonde_json_key(json, "label"),
			  sonde_profile_text(writer->profile, field->key));
	sonde_json_string(sonde_json_key(json, "format"), formats[field->type]);
	sonde_json_end_object(json);
}

void sonde_firefox_write_marker_schema(struct firefox_writer *writer)
{
	struct sonde_json *json = writer->json;
	sonde_json_begin_array(sonde_json_key(json, "markerSchema"));
	for (size_t i = 0; i < writer->fields.count;) {
		uint32_t name = writer->fields.items[i].marker_name;
		sonde_json_begin_object(json);
		sonde_json_key(json, "name");
		write_type(writer, name);
		sonde_json_raw(sonde_json_key(json, "display"),
			       "[\"marker-chart\",\"marker-table\"]");
		sonde_json_begin_array(sonde_json_key(json, "fields"));
		bool has_color = false;
		for (; i < writer->fields.count && writer->fields.items[i].marker_name == name;
		     i++) {
			const char *key =
				sonde_profile_text(writer->profile, writer->fields.items[i].key);
			has_color |= strcmp(key, SONDE_FIELD_COLOR) == 0;
			write_field_schema(writer, &writer->fields.items[i]);
		}
		sonde_json_end_array(json);
		if (has_color)
			sonde_json_put_text(json, "colorField", FIREFOX_COLOR_KEY);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
}

static void write_name(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	sonde_json_uint(writer->json, firefox_string(writer, marker->name));
}

static void write_start(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	firefox_time(writer, marker->start_ns);
}

static void write_end(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	firefox_time_or_null(writer, marker->end_ns);
}

static void write_phase(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	sonde_json_uint(writer->json,
			marker->end_ns == SONDE_NO_TIME ? PHASE_INSTANT : PHASE_INTERVAL);
}

static void write_category(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	sonde_json_uint(writer->json, firefox_category(writer, marker->category));
}

static void write_field(struct firefox_writer *writer, const struct sonde_field *field)
{
	SONDE_AUTO_FREE char *key = field_key(writer->profile, field->key);
	sonde_json_field_value(sonde_json_key(writer->json, key), field);
}

/// The profiler draws markers in a few colours only, which it knows by name.
static const char *nearest_color(int32_t color)
{
	static const struct {
		const char *name;
		int degrees_below;
	} hues[] = { { "red", 15 },   { "orange", 45 }, { "yellow", 70 },  { "green", 160 },
		     { "teal", 195 }, { "blue", 255 },	{ "purple", 290 }, { "magenta", 340 } };
	int red = color >> 16, green = color >> 8 & 0xff, blue = color & 0xff;
	int most = SONDE_MAX(red, SONDE_MAX(green, blue));
	int range = most - SONDE_MIN(red, SONDE_MIN(green, blue));
	if (range < 32)
		return most < 80 ? "ink" : "grey";
	int degrees = most == red     ? (360 + 60 * (green - blue) / range) % 360
		      : most == green ? 120 + 60 * (blue - red) / range
				      : 240 + 60 * (red - green) / range;
	for (size_t i = 0; i < SONDE_COUNT(hues); i++)
		if (degrees < hues[i].degrees_below)
			return hues[i].name;
	return hues[0].name;
}

static void write_data(struct firefox_writer *writer, const struct sonde_marker *marker)
{
	struct sonde_json *json = writer->json;
	if (marker->field_count == 0 && marker->stack == 0) {
		sonde_json_null(json);
		return;
	}
	sonde_json_begin_object(json);
	sonde_json_key(json, "type");
	write_type(writer, marker->name);
	for (size_t i = 0; i < marker->field_count; i++)
		write_field(writer, &marker->fields[i]);
	int32_t color = sonde_marker_color(writer->profile, marker);
	if (color >= 0)
		sonde_json_put_text(json, FIREFOX_COLOR_KEY, nearest_color(color));
	if (marker->stack) {
		sonde_json_begin_object(sonde_json_key(json, "cause"));
		firefox_row_or_null(sonde_json_key(json, "stack"),
				    writer->stack_rows[marker->stack]);
		sonde_json_key(json, "time");
		firefox_time(writer, marker->start_ns);
		sonde_json_end_object(json);
	}
	sonde_json_end_object(json);
}

void sonde_firefox_write_markers(struct firefox_writer *writer, uint32_t thread)
{
	static const struct {
		const char *name;
		void (*write)(struct firefox_writer *writer, const struct sonde_marker *marker);
	} columns[] = {
		{ "name", write_name },	  { "startTime", write_start },	  { "endTime", write_end },
		{ "phase", write_phase }, { "category", write_category }, { "data", write_data },
	};
	struct sonde_json *json = writer->json;
	sonde_json_begin_object(sonde_json_key(json, "markers"));
	for (size_t i = 0; i < SONDE_COUNT(columns); i++) {
		sonde_json_begin_array(sonde_json_key(json, columns[i].name));
		SONDE_SCOPED(sonde_markers)
		markers = sonde_markers_of_thread(writer->profile, thread);
		for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));)
			columns[i].write(writer, marker);
		sonde_json_end_array(json);
	}
	firefox_end_table(json, writer->profile->tracks.items[thread].marker_count);
}
