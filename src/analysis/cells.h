// analysis/cells.h: rows of typed values, on their way to a table, a file or a database.
#pragma once
#include "base/strings.h"

enum sonde_cell_type {
	SONDE_CELL_NULL,
	SONDE_CELL_INTEGER,
	/// `integer` holds nanoseconds, and is shown in seconds.
	SONDE_CELL_SECONDS,
	/// `real` is a percentage.
	SONDE_CELL_PERCENT,
	SONDE_CELL_REAL,
	SONDE_CELL_TEXT,
};

struct sonde_cell {
	enum sonde_cell_type type;
	union {
		int64_t integer;
		double real;
		/// A NUL follows it.
		struct sonde_string text;
	};
};

/// Takes the headings once, then each row. Neither outlasts the call.
struct sonde_row_sink {
	void (*begin)(struct sonde_row_sink *sink, const char *const *headings, size_t count);
	/// False if no more rows are wanted.
	bool (*add)(struct sonde_row_sink *sink, const struct sonde_cell *cells);
};
