#include "formats/json_format.h"
#include <inttypes.h>

/// It recurses once for each part of the path.
static bool has(struct sonde_json_reader *json, const char *path)
{
	if (!path[0])
		return true;
	size_t size = strcspn(path, "/");
	const char *rest = path + size + (path[size] == '/');
	if (path[0] == '*') {
		sonde_json_each_item(json)
			if (has(json, rest))
				return true;
		return false;
	}
	sonde_json_each_key(json, key) {
		if (key.size != size || memcmp(key.text, path, size) != 0)
			sonde_json_skip(json);
		else if (has(json, rest))
			return true;
	}
	return false;
}

bool sonde_json_head_has(struct sonde_cursor head, const char *path)
{
	SONDE_SCOPED(sonde_buffer) padded = { 0 };
	sonde_buffer_add(&padded, head.at, sonde_cursor_left(&head));
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_over(&padded, 0);
	return has(&json, path);
}

struct sonde_error *sonde_json_conclude(struct sonde_json_reader *json, bool salvaged,
					struct sonde_notices notices)
{
	SONDE_AUTO(sonde_error) error = sonde_json_error(json);
	if (error && !(json->is_cut && salvaged))
		return SONDE_MOVE(error);
	if (error)
		sonde_notify(notices, "%s; what precedes that was read", error->message);
	else if (!sonde_json_is_at_end(json))
		sonde_notify(notices, "byte %" PRIu64 ": text after the JSON document was left out",
			     sonde_json_offset(json));
	return NULL;
}

void sonde_json_field_value(struct sonde_json *json, const struct sonde_field *field)
{
	if (field->type == SONDE_FIELD_TEXT)
		sonde_json_bytes(json, field->text.text, field->text.size);
	else if (field->type == SONDE_FIELD_INTEGER)
		sonde_json_int(json, field->integer);
	else
		sonde_json_real(json, field->real);
}

void sonde_json_marker_fields(struct sonde_json *json, const struct sonde_profile *profile,
			      const struct sonde_marker *marker)
{
	sonde_json_begin_object(json);
	for (size_t i = 0; i < marker->field_count; i++) {
		const struct sonde_field *field = &marker->fields[i];
		sonde_json_field_value(
			sonde_json_key(json, sonde_profile_text(profile, field->key)), field);
	}
	sonde_json_end_object(json);
}
