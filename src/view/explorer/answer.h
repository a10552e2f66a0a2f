// view/explorer/answer.h: what the answers to all queries share. Each writes the fields of an
// object that is open.
#pragma once
#include "view/explorer/explorer.h"
#include "view/explorer/selection.h"

struct sonde_explorer {
	struct sonde_dataset dataset;
	struct sonde_selected selected;
	struct sonde_annotator *annotator;
	struct sonde_source_policy source_policy;
	/// Rows and markers in the orders of their tables. NULL until they are asked for.
	uint32_t *rows_by_time, *markers_by_start, *markers_by_duration;
};

struct sonde_answer {
	struct sonde_explorer *explorer;
	const struct sonde_dataset *dataset;
	const struct sonde_selected *selected;
	const struct sonde_query *query;
	struct sonde_json *json;
	/// For each function, whether it goes into the legend.
	bool *is_mentioned;
};

void sonde_answer_profile(const struct sonde_answer *answer);
void sonde_answer_timeline(const struct sonde_answer *answer);
void sonde_answer_counters(const struct sonde_answer *answer);
void sonde_answer_tree(const struct sonde_answer *answer);
void sonde_answer_chart(const struct sonde_answer *answer);
void sonde_answer_functions(const struct sonde_answer *answer);
void sonde_answer_neighbours(const struct sonde_answer *answer);
void sonde_answer_markers(const struct sonde_answer *answer);
void sonde_answer_samples(const struct sonde_answer *answer);

/// The fields of a `FunctionInfo`, but for `matches`.
void sonde_put_function(struct sonde_json *json, const struct sonde_dataset_function *function);

/// Writes an array with one field of each of a vector's items.
#define sonde_put_column(json, key, vector, field) \
	do { \
		sonde_json_begin_array(sonde_json_key(json, key)); \
		sonde_vector_each(item_, vector) \
			sonde_json_int(json, item_->field); \
		sonde_json_end_array(json); \
	} while (0)
