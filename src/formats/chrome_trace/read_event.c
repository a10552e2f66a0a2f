#include "formats/chrome_trace/reader.h"
#include "formats/json_format.h"
#include "profile/builder.h"

enum { MAX_DEPTH = 4, MAX_FIELDS = 256, MAX_TEXT_SIZE = 16 * 1024, MICROSECOND_DIGITS = 3 };

/// The text from `start` on is the field's.
static void end_text(struct sonde_buffer *texts, size_t start, struct sonde_field *field)
{
	if (texts->size - start > MAX_TEXT_SIZE) {
		texts->size = start + MAX_TEXT_SIZE;
		while (texts->size > start && (texts->data[texts->size] & 0xc0) == 0x80)
			texts->size--;
		sonde_buffer_add_text(texts, "…");
	}
	field->type = SONDE_FIELD_TEXT;
	field->text.size = texts->size - start;
}

static void set_number(struct sonde_field *field, struct sonde_decimal number)
{
	if (number.exponent == 0 && number.digits <= (uint64_t)INT64_MAX + number.is_negative) {
		field->type = SONDE_FIELD_INTEGER;
		field->integer = (int64_t)(number.is_negative ? 0 - number.digits : number.digits);
	} else {
		field->type = SONDE_FIELD_REAL;
		field->real = sonde_decimal_to_real(number);
	}
}

static void read_field(struct sonde_trace_reader *reader, enum sonde_json_type type)
{
	struct sonde_json_reader *json = &reader->json;
	struct sonde_trace_event *event = &reader->event;
	if (type == SONDE_JSON_NULL || event->fields.count == MAX_FIELDS) {
		sonde_json_skip(json);
		return;
	}
	struct sonde_field field = { sonde_profile_bytes(reader->profile, reader->path.data,
							 reader->path.size) };
	size_t start = event->texts.size;
	if (type == SONDE_JSON_NUMBER) {
		struct sonde_decimal number = { 0 };
		sonde_json_read_decimal(json, &number);
		set_number(&field, number);
	} else if (type == SONDE_JSON_STRING) {
		struct sonde_string text = sonde_json_read_string(json);
		sonde_buffer_add(&event->texts, text.text, SONDE_MIN(text.size, MAX_TEXT_SIZE + 1));
		end_text(&event->texts, start, &field);
	} else {
		sonde_json_copy(json, &event->texts);
		end_text(&event->texts, start, &field);
	}
	sonde_vector_push(&event->fields, field);
}

/// For the keys of "args.data". False if the value is left for a field.
static bool read_profile_value(struct sonde_trace_reader *reader, struct sonde_string key)
{
	struct sonde_json_reader *json = &reader->json;
	if (sonde_string_is(key, "cpuProfile")) {
		sonde_json_each_key(json, inner)
			sonde_v8_read_value(&reader->v8, json, inner);
		return true;
	}
	if (!sonde_string_is(key, "timeDeltas"))
		return false;
	sonde_v8_read_value(&reader->v8, json, key);
	return true;
}

/// It recurses to MAX_DEPTH.
static void read_arguments(struct sonde_trace_reader *reader, int depth)
{
	struct sonde_json_reader *json = &reader->json;
	struct sonde_buffer *path = &reader->path;
	size_t prefix = path->size;
	bool is_data = depth == 1 && prefix == 5 && memcmp(path->data, "data.", 5) == 0;
	sonde_json_each_key(json, key) {
		if (is_data && read_profile_value(reader, key))
			continue;
		path->size = prefix;
		sonde_buffer_add(path, key.text, SONDE_MIN(key.size, MAX_TEXT_SIZE));
		enum sonde_json_type type = sonde_json_peek(json);
		if (type == SONDE_JSON_OBJECT && depth < MAX_DEPTH) {
			sonde_buffer_add_byte(path, '.');
			read_arguments(reader, depth + 1);
		} else {
			read_field(reader, type);
		}
	}
}

/// A string or a number.
static void read_id(struct sonde_trace_reader *reader)
{
	struct sonde_buffer *text = &reader->event.id_text;
	text->size = 0;
	if (sonde_json_peek(&reader->json) == SONDE_JSON_STRING) {
		struct sonde_string id = sonde_json_read_string(&reader->json);
		sonde_buffer_add(text, id.text, id.size);
	} else {
		sonde_json_copy(&reader->json, text);
	}
	reader->event.id ^= sonde_hash_bytes(sonde_buffer_text(text), text->size);
	reader->event.has_id = !reader->json.has_stopped;
}

int64_t sonde_trace_frame_id(struct sonde_string text)
{
	struct sonde_cursor in = sonde_cursor_over(text.text, text.size);
	struct sonde_decimal number;
	if (sonde_decimal_read(&in, &number) && sonde_cursor_left(&in) == 0)
		return sonde_decimal_scale(number, 0);
	return text.text ? (int64_t)(sonde_hash_bytes(text.text, text.size) >> 1) : SONDE_V8_NO_ID;
}

int64_t sonde_trace_read_frame_id(struct sonde_json_reader *json)
{
	if (sonde_json_peek(json) == SONDE_JSON_STRING)
		return sonde_trace_frame_id(sonde_json_read_string(json));
	return sonde_json_read_int(json, SONDE_V8_NO_ID);
}

static void read_rare_value(struct sonde_trace_reader *reader, struct sonde_string key)
{
	struct sonde_json_reader *json = &reader->json;
	struct sonde_trace_event *event = &reader->event;
	if (sonde_string_is(key, "id")) {
		read_id(reader);
	} else if (sonde_string_is(key, "id2")) {
		sonde_json_each_key(json, kind) {
			event->has_global_id = sonde_string_is(kind, "global");
			read_id(reader);
		}
	} else if (sonde_string_is(key, "scope")) {
		event->id ^= sonde_hash_u64(sonde_json_intern(json, &reader->profile->strings));
	} else if (sonde_string_is(key, "sf")) {
		event->frame_id = sonde_trace_read_frame_id(json);
	} else if (sonde_string_is(key, "weight")) {
		event->weight = sonde_json_read_int(json, 1);
	} else {
		sonde_json_skip(json);
	}
}

static inline void read_value(struct sonde_trace_reader *reader, struct sonde_string key)
{
	struct sonde_json_reader *json = &reader->json;
	struct sonde_trace_event *event = &reader->event;
	if (sonde_string_is(key, "args")) {
		reader->path.size = 0;
		read_arguments(reader, 0);
	} else if (sonde_string_is(key, "name")) {
		event->name = sonde_json_intern(json, &reader->profile->strings);
	} else if (sonde_string_is(key, "cat")) {
		event->category = sonde_json_intern(json, &reader->profile->strings);
	} else if (sonde_string_is(key, "pid")) {
		event->pid = sonde_json_read_int(json, SONDE_NO_NUMBER);
	} else if (sonde_string_is(key, "tid")) {
		event->tid = sonde_json_read_int(json, SONDE_NO_NUMBER);
	} else if (sonde_string_is(key, "dur")) {
		event->duration_ns = sonde_json_read_scaled(json, MICROSECOND_DIGITS, -1);
	} else if (sonde_string_is(key, "ts")) {
		event->time_ns = sonde_json_read_scaled(json, MICROSECOND_DIGITS, SONDE_NO_TIME);
	} else if (sonde_string_is(key, "ph")) {
		struct sonde_string phase = sonde_json_read_string(json);
		event->phase = (char)(phase.size == 1 ? phase.text[0] : 0);
	} else {
		read_rare_value(reader, key);
	}
}

void sonde_trace_read_event(struct sonde_trace_reader *reader)
{
	struct sonde_trace_event *event = &reader->event;
	event->name = event->category = 0;
	event->phase = 0;
	event->has_id = event->has_global_id = false;
	event->pid = event->tid = SONDE_NO_NUMBER;
	event->time_ns = SONDE_NO_TIME;
	event->duration_ns = -1;
	event->id = 0;
	event->frame_id = SONDE_V8_NO_ID;
	event->weight = 1;
	event->fields.count = event->texts.size = 0;
	sonde_v8_begin_part(&reader->v8);
	sonde_json_each_key(&reader->json, key)
		read_value(reader, key);

	// Only now have the texts stopped moving.
	const char *text = (const char *)sonde_buffer_reserve(&event->texts, 0) - event->texts.size;
	sonde_vector_each(field, &event->fields) {
		if (field->type == SONDE_FIELD_TEXT) {
			field->text.text = text;
			text += field->text.size;
		}
	}
}
