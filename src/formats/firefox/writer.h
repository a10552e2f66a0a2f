// formats/firefox/writer.h: what the parts of the Firefox writer share.
#pragma once
#include "formats/format.h"
#include "io/json_writer.h"
#include "profile/markers.h"

/// A field that markers of one name have.
struct firefox_field {
	uint32_t marker_name, key;
	enum sonde_field_type type;
};

struct firefox_writer {
	const struct sonde_profile *profile;
	struct sonde_json *json;
	/// The metric that weighs the samples, or -1.
	int metric;
	/// What becomes time 0.
	int64_t origin_ns;
	int64_t interval_ns;

	struct sonde_strings strings;
	/// The id of a category's name here is its position in the output; 0 is "Other".
	struct sonde_strings categories;
	SONDE_VECTOR(struct firefox_field) fields;
	struct sonde_map field_ids;
	/// For each of the profile's stacks, one more than its row in the output; 0 is none.
	uint32_t *stack_rows;
};

/// Writes "libs", and the tables of "shared", which it leaves open. Sets `stack_rows`.
void sonde_firefox_write_tables(struct firefox_writer *writer);
/// Writes "threads" and "counters".
void sonde_firefox_write_threads(struct firefox_writer *writer);
/// Writes a thread's "markers".
void sonde_firefox_write_markers(struct firefox_writer *writer, uint32_t thread);
/// Writes "markerSchema", for the fields that the survey found.
void sonde_firefox_write_marker_schema(struct firefox_writer *writer);
/// Gives the strings and categories of all markers their ids, and gathers their fields.
void sonde_firefox_survey_markers(struct firefox_writer *writer);

/// The position in the output's strings of one of the profile's.
static inline uint32_t firefox_string(struct firefox_writer *writer, uint32_t string)
{
	struct sonde_string text = sonde_strings_get(&writer->profile->strings, string);
	return sonde_strings_intern(&writer->strings, text.text, text.size);
}

static inline uint32_t firefox_category(struct firefox_writer *writer, uint32_t name)
{
	const char *text = sonde_profile_text(writer->profile, name);
	return strcmp(text, "Other") == 0
		       ? 0
		       : sonde_strings_intern(&writer->categories, text, strlen(text));
}

static inline void firefox_milliseconds(struct sonde_json *json, int64_t ns)
{
	sonde_json_decimal(json, ns, 6);
}

/// An absent time counts as the origin.
static inline int64_t firefox_elapsed_ns(const struct firefox_writer *writer, int64_t time_ns)
{
	return time_ns == SONDE_NO_TIME ? 0 : sonde_saturating_add(time_ns, -writer->origin_ns);
}

static inline void firefox_time(struct firefox_writer *writer, int64_t time_ns)
{
	firefox_milliseconds(writer->json, firefox_elapsed_ns(writer, time_ns));
}

static inline void firefox_time_or_null(struct firefox_writer *writer, int64_t time_ns)
{
	if (time_ns == SONDE_NO_TIME)
		sonde_json_null(writer->json);
	else
		firefox_time(writer, time_ns);
}

/// Rows are kept one too high, so that 0 can stand for none.
static inline void firefox_row_or_null(struct sonde_json *json, uint32_t row_plus_one)
{
	if (row_plus_one == 0)
		sonde_json_null(json);
	else
		sonde_json_uint(json, row_plus_one - 1);
}

/// Ends a table, which is an object of columns.
static inline void firefox_end_table(struct sonde_json *json, uint64_t length)
{
	sonde_json_uint(sonde_json_key(json, "length"), length);
	sonde_json_end_object(json);
}
