// view/table.h: lays out rows of weights and names to fit a page.
#pragma once
#include "base/arena.h"
#include "view/page.h"

struct sonde_table_row {
	/// `weight` is shown as a share, an amount and a bar; `other_weight` only as a share.
	int64_t weight, other_weight;
	/// `lead` and `tail` stand around the name, and are never shortened. None may be NULL.
	const char *lead, *name, *tail, *place;
};

struct sonde_table {
	/// A column whose heading is NULL is left out.
	const char *weight_heading, *amount_heading, *other_heading, *name_heading, *place_heading;
	int64_t whole;
	const char *unit;
	SONDE_VECTOR(struct sonde_table_row) rows;
	struct sonde_arena texts;
};

/// A text that lasts as long as the table.
const char *sonde_table_text(struct sonde_table *table, const char *format, ...) SONDE_PRINTF(2, 3);
void sonde_add_table(struct sonde_page *page, const struct sonde_table *table);
void sonde_table_deinit(struct sonde_table *table);
