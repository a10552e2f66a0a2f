// formats/json_format.h: what the readers and writers of JSON formats share.
#pragma once
#include "io/json_reader.h"
#include "io/json_writer.h"
#include "profile/markers.h"

/// For `detect`: whether the start of a document holds a value at `path`. Its parts are keys,
/// parted by "/", where "*" stands for any item of an array: "profiles/*/unit".
bool sonde_json_head_has(struct sonde_cursor head, const char *path);

/// After the document is read. Bad syntax is an error. A cut is a notice if something was
/// `salvaged`, and else an error too. Text after the document gets a notice.
SONDE_MUST_USE struct sonde_error *sonde_json_conclude(struct sonde_json_reader *json,
						       bool salvaged, struct sonde_notices notices);

void sonde_json_field_value(struct sonde_json *json, const struct sonde_field *field);
/// Writes the marker's fields as an object.
void sonde_json_marker_fields(struct sonde_json *json, const struct sonde_profile *profile,
			      const struct sonde_marker *marker);

/// Reads a string into the pool. Another type gives 0.
static inline uint32_t sonde_json_intern(struct sonde_json_reader *json, struct sonde_strings *pool)
{
	struct sonde_string text = sonde_json_read_string(json);
	return sonde_strings_intern(pool, text.text, text.size);
}
