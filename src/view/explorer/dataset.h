// view/explorer/dataset.h: a profile unpacked into columns, so that a query is a pass over arrays.
#pragma once
#include "analysis/quality.h"
#include "base/lists.h"
#include "profile/call_tree.h"

/// The time of a row that has none. Others count from the profile's start.
enum { SONDE_UNTIMED = -1 };

/// Functions that every dataset has.
enum { SONDE_NO_STACK_FUNCTION = 1, SONDE_EXTERNAL_FUNCTION };

struct sonde_dataset_function {
	const char *name, *module, *file;
	/// As sonde_function_keys() gives it, or 0.
	uint32_t key;
	uint32_t line, flags;
	uint8_t category;
	bool is_external, is_truncation_mark;
};

/// What many rows have in common.
struct sonde_row_detail {
	uint32_t thread, labels, unwind_error, metrics;
	int32_t cpu;
	uint32_t cpu_mode;
};

/// The columns of the sample table. Those before SONDE_HEADING_MODULE come from a row's detail.
enum sonde_heading {
	SONDE_HEADING_PROCESS,
	SONDE_HEADING_THREAD,
	SONDE_HEADING_CPU,
	SONDE_HEADING_CPU_MODE,
	SONDE_HEADING_UNWIND_ERROR,
	SONDE_HEADING_LABELS,
	SONDE_HEADING_MODULE,
	SONDE_HEADING_FUNCTION,
	SONDE_HEADING_STACK,
	SONDE_HEADING_COUNT,
};

extern const char *const sonde_heading_names[SONDE_HEADING_COUNT];

struct sonde_metric_column {
	/// NULL if every row has `constant`. A row without the metric has 0.
	int64_t *values;
	int64_t constant, greatest;
	/// How many nanoseconds one unit stands for; 0 if the metric is not about time.
	int64_t unit_ns;
};

struct sonde_dataset_marker {
	int64_t start, end;
	const char *fields;
	uint32_t thread, name, category, stack;
	/// 0xRRGGBB, or -1.
	int32_t color;
	uint8_t lane;
	bool is_instant;
};

/// Of rows or markers: from `begin` up to but not at `end`.
struct sonde_span {
	size_t begin, end;
};

struct sonde_dataset_thread {
	struct sonde_span rows, markers;
	uint32_t lane_count;
};

struct sonde_dataset {
	const struct sonde_profile *profile;
	const char *title;
	struct sonde_quality quality;
	/// `interval` is estimated if the profile does not say.
	int64_t duration, interval;
	struct sonde_words categories;
	/// Item 0 is a placeholder.
	SONDE_VECTOR(struct sonde_dataset_function) functions;
	/// Its keys are positions in `functions`. Stack 0 has a node too.
	struct sonde_call_tree tree;
	uint8_t *category_of_stack;
	struct sonde_dataset_thread *threads;

	/// Rows lie thread by thread, in time order. Times are whole microseconds, in nanoseconds,
	/// which halves what they take in a single file.
	size_t row_count;
	int64_t *times;
	uint32_t *stacks, *detail_ids;
	SONDE_VECTOR(struct sonde_row_detail) details;
	struct sonde_metric_column metrics[SONDE_MAX_METRICS];
	/// -1 if each row is one sample.
	int samples_metric;

	/// Thread by thread, by their start.
	SONDE_VECTOR(struct sonde_dataset_marker) markers;
	struct sonde_arena texts;
};

/// The profile and title must outlive it. The caller deinitialises `*ret` in either case.
SONDE_MUST_USE struct sonde_error *sonde_dataset_init(const struct sonde_profile *profile,
						      const char *title, struct sonde_dataset *ret);
void sonde_dataset_deinit(struct sonde_dataset *dataset);

// The steps of sonde_dataset_init().
void sonde_dataset_load_rows(struct sonde_dataset *dataset);
void sonde_dataset_load_markers(struct sonde_dataset *dataset);

/// The thread's rows from `from` up to but not at `until`.
struct sonde_span sonde_dataset_rows(const struct sonde_dataset *dataset, uint32_t thread,
				     int64_t from, int64_t until);
/// Adds the text of one of a detail's columns.
void sonde_dataset_add_cell(struct sonde_buffer *out, const struct sonde_dataset *dataset,
			    uint32_t detail, enum sonde_heading column);

/// A time of the profile, counted from its start.
static inline int64_t sonde_dataset_time(const struct sonde_dataset *dataset, int64_t time_ns)
{
	int64_t start_ns = dataset->profile->start_ns;
	return time_ns > start_ns && start_ns != SONDE_NO_TIME
		       ? sonde_saturating_add(time_ns, -start_ns)
		       : 0;
}

static inline int64_t sonde_column_value(const struct sonde_metric_column *column, size_t row)
{
	return column->values ? column->values[row] : column->constant;
}

static inline bool sonde_dataset_has(const struct sonde_dataset *dataset, size_t row, int metric)
{
	return metric >= 0 &&
	       dataset->details.items[dataset->detail_ids[row]].metrics >> metric & 1;
}

/// How many samples a row stands for.
static inline int64_t sonde_dataset_samples(const struct sonde_dataset *dataset, size_t row)
{
	return sonde_dataset_has(dataset, row, dataset->samples_metric)
		       ? sonde_column_value(&dataset->metrics[dataset->samples_metric], row)
		       : 1;
}
