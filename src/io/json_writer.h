// io/json_writer.h: streaming JSON. It places the commas, and its output is valid UTF-8 whatever
// bytes the strings hold. Set `output` and leave the rest zero:
//   struct sonde_json json = { output };
//   sonde_json_begin_object(&json);
//   sonde_json_int(sonde_json_key(&json, "samples"), 12);
//   sonde_json_end_object(&json);
#pragma once
#include "io/output.h"

struct sonde_json {
	struct sonde_output *output;
	bool needs_comma;
};

/// Starts a value that the caller writes to the returned output.
static inline struct sonde_output *sonde_json_value(struct sonde_json *json)
{
	if (json->needs_comma)
		sonde_buffer_add_byte(&json->output->buffer, ',');
	json->needs_comma = true;
	return json->output;
}

void sonde_json_begin_object(struct sonde_json *json);
void sonde_json_end_object(struct sonde_json *json);
void sonde_json_begin_array(struct sonde_json *json);
void sonde_json_end_array(struct sonde_json *json);
/// Returns `json`, to be passed on to the call that writes the value.
struct sonde_json *sonde_json_key(struct sonde_json *json, const char *key);

/// Invalid bytes become U+FFFD. "<", U+2028 and U+2029 are escaped, so that the document can
/// stand inside a script element.
void sonde_json_bytes(struct sonde_json *json, const char *text, size_t size);
/// NULL is written as null.
void sonde_json_string(struct sonde_json *json, const char *text);
/// With enough digits to read back the same. Infinities and NaN are written as null.
void sonde_json_real(struct sonde_json *json, double value);

/// Adds the values to an array that is open, faster than one by one.
void sonde_json_ints(struct sonde_json *json, const int64_t *values, size_t count);

static inline void sonde_json_int(struct sonde_json *json, int64_t value)
{
	sonde_output_int(sonde_json_value(json), value);
}

static inline void sonde_json_uint(struct sonde_json *json, uint64_t value)
{
	sonde_output_uint(sonde_json_value(json), value);
}

/// Exactly value / 10^decimals.
static inline void sonde_json_decimal(struct sonde_json *json, int64_t value, unsigned decimals)
{
	sonde_output_decimal(sonde_json_value(json), value, decimals);
}

static inline void sonde_json_bool(struct sonde_json *json, bool value)
{
	sonde_output_text(sonde_json_value(json), value ? "true" : "false");
}

static inline void sonde_json_null(struct sonde_json *json)
{
	sonde_output_text(sonde_json_value(json), "null");
}

// A key and its value at once.

static inline void sonde_json_put_int(struct sonde_json *json, const char *key, int64_t value)
{
	sonde_json_int(sonde_json_key(json, key), value);
}

/// Writes null for the value `unknown`.
static inline void sonde_json_put_known(struct sonde_json *json, const char *key, int64_t value,
					int64_t unknown)
{
	if (value == unknown)
		sonde_json_null(sonde_json_key(json, key));
	else
		sonde_json_put_int(json, key, value);
}

static inline void sonde_json_put_text(struct sonde_json *json, const char *key, const char *text)
{
	sonde_json_string(sonde_json_key(json, key), text);
}

static inline void sonde_json_put_bool(struct sonde_json *json, const char *key, bool value)
{
	sonde_json_bool(sonde_json_key(json, key), value);
}

/// A value that is JSON already.
static inline void sonde_json_raw(struct sonde_json *json, const char *text)
{
	sonde_output_text(sonde_json_value(json), text);
}
