#include "view/table.h"
#include "view/figures.h"
#include <math.h>

enum {
	GAP = 2,
	SHARE_WIDTH = 6,
	BAR_WIDTH = 10,
	/// Narrower pages go without these columns.
	LEAST_WIDTH_FOR_BAR = 100,
	LEAST_WIDTH_FOR_PLACE = 60,
	/// On a page of any width, longer names push their place aside.
	GREATEST_ALIGNED_NAME = 64,
	HOT_PERCENT = 10,
};

/// The columns' widths in cells; 0 for one that is left out.
struct layout {
	size_t amount, bar, name, place;
};

const char *sonde_table_text(struct sonde_table *table, const char *format, ...)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return sonde_arena_copy(&table->texts, text.data, text.size);
}

static void widen(size_t *width, size_t wanted)
{
	*width = SONDE_MAX(*width, wanted);
}

static struct layout natural_layout(const struct sonde_table *table)
{
	struct layout layout = { .amount = sonde_text_width(table->amount_heading),
				 .name = sonde_text_width(table->name_heading) };
	sonde_vector_each(row, &table->rows) {
		widen(&layout.amount, strlen(sonde_value_figure(row->weight, table->unit).text));
		widen(&layout.name, sonde_text_width(row->lead) + sonde_text_width(row->name) +
					    sonde_text_width(row->tail));
		widen(&layout.place, sonde_text_width(row->place));
	}
	if (layout.place > 0)
		widen(&layout.place, sonde_text_width(table->place_heading));
	return layout;
}

static struct layout layout_for(const struct sonde_page *page, const struct sonde_table *table)
{
	struct layout layout = natural_layout(table);
	if (page->width == 0) {
		layout.name = SONDE_MIN(layout.name, GREATEST_ALIGNED_NAME);
		return layout;
	}
	layout.bar = page->has_unicode && page->width >= LEAST_WIDTH_FOR_BAR ? BAR_WIDTH : 0;
	size_t used = SHARE_WIDTH + GAP + layout.amount + GAP +
		      (layout.bar ? layout.bar + GAP : 0) +
		      (table->other_heading ? SHARE_WIDTH + GAP : 0);
	size_t room = page->width - SONDE_MIN(used, page->width);
	if (page->width < LEAST_WIDTH_FOR_PLACE || room <= GAP)
		layout.place = 0;
	if (layout.place > 0) {
		room -= GAP;
		size_t spare = room - SONDE_MIN(layout.name, room);
		layout.place = SONDE_MIN(layout.place, SONDE_MAX(spare, room / 3));
	}
	layout.name = SONDE_MIN(layout.name, room - layout.place);
	return layout;
}

static void add_right_aligned(struct sonde_page *page, enum sonde_ink ink, const char *text,
			      size_t width)
{
	size_t text_width = sonde_text_width(text);
	sonde_page_pad_to(page, page->column + width - SONDE_MIN(text_width, width));
	sonde_page_add(page, ink, text);
	sonde_page_pad_to(page, page->column + GAP);
}

static void add_bar(struct sonde_page *page, double percent, size_t width)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	if (width == 0)
		return;
	size_t end = page->column + width + GAP;
	size_t left = (size_t)lround(fmin(fabs(percent), 100) / 100 * (double)(8 * width));
	SONDE_SCOPED(sonde_buffer) bar = { 0 };
	for (; left > 0; left -= SONDE_MIN(left, 8))
		sonde_buffer_add_text(&bar, eighths[SONDE_MIN(left, 8)]);
	sonde_page_add(page, SONDE_INK_ACCENT, sonde_buffer_text(&bar));
	sonde_page_pad_to(page, end);
}

/// The name and the place, which end a line.
static void add_names(struct sonde_page *page, const struct layout *layout,
		      const struct sonde_table_row *row, enum sonde_ink ink)
{
	size_t end = page->column + layout->name;
	sonde_page_add(page, SONDE_INK_FAINT, row->lead);
	size_t taken = page->column + sonde_text_width(row->tail);
	sonde_page_add_fitted(page, ink, row->name,
			      page->width ? end - SONDE_MIN(taken, end) : SIZE_MAX);
	sonde_page_add(page, SONDE_INK_ACCENT, row->tail);
	if (layout->place > 0) {
		sonde_page_pad_to(page, SONDE_MAX(end, page->column) + GAP);
		sonde_page_add_fitted(page, SONDE_INK_FAINT, row->place, layout->place);
	}
	sonde_page_end_line(page);
}

static void add_headings(struct sonde_page *page, const struct sonde_table *table,
			 const struct layout *layout)
{
	add_right_aligned(page, SONDE_INK_FAINT, table->weight_heading, SHARE_WIDTH);
	add_bar(page, 0, layout->bar);
	add_right_aligned(page, SONDE_INK_FAINT, table->amount_heading, layout->amount);
	if (table->other_heading)
		add_right_aligned(page, SONDE_INK_FAINT, table->other_heading, SHARE_WIDTH);
	struct sonde_table_row row = { 0, 0, "", table->name_heading, "", table->place_heading };
	add_names(page, layout, &row, SONDE_INK_FAINT);
}

static struct sonde_figure share_or_blank(int64_t weight, int64_t whole)
{
	return weight ? sonde_share_figure(weight, whole) : (struct sonde_figure){ "" };
}

void sonde_add_table(struct sonde_page *page, const struct sonde_table *table)
{
	struct layout layout = layout_for(page, table);
	add_headings(page, table, &layout);
	sonde_vector_each(row, &table->rows) {
		double percent = sonde_percent(row->weight, table->whole);
		enum sonde_ink ink =
			fabs(percent) >= HOT_PERCENT ? SONDE_INK_STRONG : SONDE_INK_PLAIN;
		add_right_aligned(page, ink, sonde_share_figure(row->weight, table->whole).text,
				  SHARE_WIDTH);
		add_bar(page, percent, layout.bar);
		add_right_aligned(page, SONDE_INK_PLAIN,
				  sonde_value_figure(row->weight, table->unit).text, layout.amount);
		if (table->other_heading)
			add_right_aligned(page, SONDE_INK_PLAIN,
					  share_or_blank(row->other_weight, table->whole).text,
					  SHARE_WIDTH);
		add_names(page, &layout, row, ink);
	}
}

void sonde_table_deinit(struct sonde_table *table)
{
	sonde_vector_deinit(&table->rows);
	sonde_arena_deinit(&table->texts);
}
