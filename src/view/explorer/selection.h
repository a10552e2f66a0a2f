// view/explorer/selection.h: what a query selects. Each step is kept until a query differs in it,
// since views ask many questions about one selection.
#pragma once
#include "view/explorer/shape.h"

/// Set `dataset` and leave the rest zero.
struct sonde_selected {
	const struct sonde_dataset *dataset;
	struct sonde_shape shape;
	/// For each function, and for each node whether its stack holds one. NULL without a search.
	bool *is_match, *holds_match;
	/// For each node. Node 0 has no weight of its own. `matches` is NULL without a search.
	int64_t *selves, *totals, *matches;

	/// What each step was worked out for; empty if it was not.
	struct sonde_buffer shape_key, search_key, scope_key;
};

/// Brings the shape and the matches up to date.
void sonde_select_stacks(struct sonde_selected *selected, const struct sonde_query *query);
/// Then the weights too.
void sonde_select_weights(struct sonde_selected *selected, const struct sonde_query *query);
void sonde_selected_deinit(struct sonde_selected *selected);

/// The weight of each stack in the scope. Stacks that are out of focus have none.
/// The caller frees them.
int64_t *sonde_weigh_stacks(const struct sonde_selected *selected, const struct sonde_scope *scope);
/// Whatever the case of ASCII letters.
bool sonde_text_holds(const char *text, const char *part);
