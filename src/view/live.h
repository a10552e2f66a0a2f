// view/live.h: the screen of sonde top, and the user's place in it.
#pragma once
#include "analysis/recent.h"
#include "view/page.h"

/// Set the first three, and leave the rest zero.
struct sonde_live_view {
	const struct sonde_recent *recent;
	const char *subject, *unit;
	/// The function whose callers are shown, and those of them that were entered.
	struct sonde_integers path;
	/// It stays with its function when the order changes. 0 stands for the first row.
	uint32_t selected;
	bool sorts_by_total;
};

/// A title and a table, in at most `line_count` lines.
void sonde_add_live_view(struct sonde_page *page, const struct sonde_live_view *view,
			 size_t line_count, bool has_cursor);
void sonde_live_view_move(struct sonde_live_view *view, int rows);
void sonde_live_view_enter(struct sonde_live_view *view);
void sonde_live_view_leave(struct sonde_live_view *view);
