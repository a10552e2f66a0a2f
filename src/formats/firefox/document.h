// formats/firefox/document.h: a Gecko or processed profile as columns of numbers, unchecked.
// Keys come in any order and tables refer to each other, so all is held until the file ends.
#pragma once
#include "base/lists.h"
#include "formats/json_format.h"

/// In our markers: their colour field, as one that the profiler can draw. No escaped key is this.
#define FIREFOX_COLOR_KEY "_graphColor"

/// A cell that is null or absent.
#define FIREFOX_NULL INT64_MIN

/// Times are in nanoseconds. Weights and counts hold the bits of a double.
enum firefox_column {
	SAMPLE_STACK,
	SAMPLE_TIME,
	SAMPLE_TIME_DELTA,
	SAMPLE_WEIGHT,
	SAMPLE_CPU,
	SAMPLE_COUNT,
	STACK_FRAME,
	STACK_PREFIX,
	STACK_PREFIX_OFFSET,
	FRAME_LOCATION,
	FRAME_FUNC,
	FRAME_ADDRESS,
	FRAME_INLINE_DEPTH,
	FRAME_CATEGORY,
	FRAME_LINE,
	FRAME_COLUMN,
	FRAME_LIB,
	FRAME_FLAGS,
	FUNC_NAME,
	FUNC_IS_JS,
	FUNC_RESOURCE,
	FUNC_FILE_NAME,
	FUNC_SOURCE,
	FUNC_LINE,
	FUNC_COLUMN,
	FUNC_FLAGS,
	RESOURCE_LIB,
	RESOURCE_NAME,
	RESOURCE_TYPE,
	SOURCE_FILE_NAME,
	MARKER_NAME,
	MARKER_START,
	MARKER_END,
	MARKER_TIME,
	MARKER_PHASE,
	MARKER_CATEGORY,
	/// 1 if the marker has an item in `payloads`.
	MARKER_DATA,
	FIREFOX_COLUMN_COUNT,
};

struct firefox_lib {
	/// Where it was mapped, in Gecko profiles.
	uint64_t start, end, offset;
	uint32_t name, module;
};

struct firefox_libs {
	struct firefox_lib *items;
	size_t count, capacity;
};

/// A thread, a counter, or the tables that threads share. Its names are the profile's strings.
struct firefox_part {
	struct sonde_integers columns[FIREFOX_COLUMN_COUNT];
	SONDE_VECTOR(uint32_t) strings;
	struct firefox_libs libs;
	/// The JSON of the markers' data, each followed by a comma.
	struct sonde_buffer payloads;
	uint32_t name, process_name, pid, tid, weight_type, category, unit;
	int64_t start_ns, end_ns, process_start_ns, process_end_ns;
};

struct firefox_parts {
	struct firefox_part **items;
	size_t count, capacity;
};

enum firefox_field_format { FIREFOX_PLAIN, FIREFOX_STRING_INDEX, FIREFOX_DECIMAL };

/// A whole processed profile, or one process of a Gecko profile.
struct firefox_document {
	int64_t processed_version, gecko_version;
	int64_t start_ns, interval_ns;
	/// The nanoseconds in a unit of SAMPLE_CPU, or 0 if that is no time.
	int64_t cpu_scale;
	SONDE_VECTOR(uint32_t) categories;
	/// By the pair of a marker's type and a field's key.
	struct sonde_map field_formats;
	struct firefox_part shared;
	struct firefox_parts threads, counters;
};

struct firefox_file {
	struct sonde_profile *profile;
	/// Parents precede their children.
	SONDE_VECTOR(struct firefox_document *) documents;
	/// Processes of the oldest Gecko profiles, which are JSON inside a string.
	uint64_t skipped_processes;
};

/// Reads the next value. Faults of syntax stay in `json`.
SONDE_MUST_USE struct sonde_error *sonde_firefox_parse(struct sonde_json_reader *json,
						       struct firefox_file *file);
/// Reads the table of that name, in either layout. False, with nothing read, if there is none.
bool sonde_firefox_parse_table(struct sonde_json_reader *json, struct sonde_string name,
			       struct firefox_part *part, struct sonde_profile *profile);
void sonde_firefox_free_part(struct firefox_part *part);
void sonde_firefox_free_file(struct firefox_file *file);

static inline int64_t firefox_cell(const struct firefox_part *part, enum firefox_column column,
				   size_t row)
{
	return row < part->columns[column].count ? part->columns[column].items[row] : FIREFOX_NULL;
}

static inline double firefox_real(const struct firefox_part *part, enum firefox_column column,
				  size_t row, double fallback)
{
	int64_t bits = firefox_cell(part, column, row);
	if (bits != FIREFOX_NULL)
		memcpy(&fallback, &bits, sizeof fallback);
	return fallback;
}
