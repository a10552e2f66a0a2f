// view/explorer/query.h: a question from the page. web/queries.js says what the fields mean.
#pragma once
#include "base/buffer.h"
#include "view/explorer/dataset.h"

struct sonde_ids {
	uint32_t *items;
	size_t count, capacity;
};

/// How stacks are rewritten.
struct sonde_reshaping {
	struct sonde_ids focus, hide;
	bool keeps_only_own_code, collapses_recursion;
};

/// Which rows count, and for how much.
struct sonde_scope {
	int metric;
	/// Ascending.
	struct sonde_ids threads;
	int64_t from, until;
};

/// Ids may come from an old bookmark, so those that the dataset lacks are dropped or, where one is
/// needed, replaced by one that selects nothing. Texts are never NULL.
struct sonde_query {
	const char *name, *search, *sort, *allow;
	struct sonde_scope scope;
	struct sonde_reshaping reshaping;
	struct sonde_ids describe, path, counters, group_by;
	SONDE_VECTOR(struct sonde_ids) tracks;
	uint32_t function, thread;
	size_t width, lanes, levels, offset, limit;
	double least;
	bool is_inverted;
	struct sonde_arena texts;
};

/// The caller deinitialises `*ret` in either case.
SONDE_MUST_USE struct sonde_error *sonde_query_parse(const struct sonde_dataset *dataset,
						     struct sonde_buffer *text,
						     struct sonde_query *ret);
struct sonde_query sonde_query_for_everything(const struct sonde_dataset *dataset);
void sonde_query_deinit(struct sonde_query *query);

/// For each thread, whether it is in the scope. The caller frees them.
bool *sonde_query_mark_threads(const struct sonde_query *query,
			       const struct sonde_dataset *dataset);

/// The part of the query's range that lies on the timeline. It is never empty.
struct sonde_window {
	int64_t from, until;
};

struct sonde_window sonde_query_window(const struct sonde_query *query,
				       const struct sonde_dataset *dataset);
/// The rows that the query asks for, of a table with `count`.
struct sonde_span sonde_query_page(const struct sonde_query *query, size_t count);
