#include "formats/svg/canvas.h"
#include "base/text.h"
#include <inttypes.h>

extern const char sonde_svg_script[];

enum { WIDTH = SONDE_SVG_WIDTH, MARGIN = SONDE_SVG_MARGIN, GRAPH_WIDTH = WIDTH - 2 * MARGIN };
enum { HEADER = 56, ROW = 17, LABEL_INSET = 3, CHARACTER = 7, LEAST_LABEL = 3 };

static void write_text(struct sonde_output *output, const char *text, size_t size)
{
	// XML cannot hold control characters at all, even as references.
	SONDE_SCOPED(sonde_buffer) printable = { 0 };
	sonde_add_printable(&printable, text, size);
	for (const char *at = sonde_buffer_text(&printable); *at; at++) {
		if (strchr("<>&\"", *at)) {
			sonde_output_printf(output, "&#%d;", *at);
		} else if (sonde_starts_with(at, "\ufffe") || sonde_starts_with(at, "\uffff")) {
			sonde_output_text(output, "\ufffd");
			at += 2;
		} else {
			sonde_output_byte(output, *at);
		}
	}
}

static void write_string(struct sonde_output *output, const char *text)
{
	write_text(output, text, strlen(text));
}

static void write_label(struct sonde_output *output, const char *name, double width)
{
	int room = (int)((width - 2 * LABEL_INSET) / CHARACTER);
	if (room < LEAST_LABEL)
		return;
	size_t size = strlen(name), end = 0, shortened_end = 0;
	for (int count = 0; end < size && count < room; count++) {
		shortened_end = end;
		end += sonde_utf8_decode(name + end, size - end, &(uint32_t){ 0 }) ?: 1;
	}
	write_text(output, name, end == size ? size : shortened_end);
	sonde_output_text(output, end == size ? "" : "…");
}

static uint64_t top_of_row(const struct sonde_svg_canvas *canvas, uint32_t depth)
{
	// The root is at the top, or one thin, deep stack would leave the first screen blank.
	return HEADER + (uint64_t)canvas->extra_height + (uint64_t)depth * ROW;
}

void sonde_svg_draw_box(const struct sonde_svg_canvas *canvas, const struct sonde_flame_box *box,
			const char *name, const char *details, const char *fill)
{
	struct sonde_output *output = canvas->output;
	double total = (double)SONDE_MAX(canvas->flame->boxes.items[0].weight, 1);
	double x = MARGIN + GRAPH_WIDTH * (double)box->start / total;
	double width = GRAPH_WIDTH * (double)box->weight / total;
	uint64_t y = top_of_row(canvas, box->depth);
	sonde_output_printf(output, "<g data-box=\"%" PRId64 " %" PRId64 " %u\"><title>",
			    box->start, box->weight, box->depth);
	write_string(output, name);
	sonde_output_byte(output, '\n');
	write_string(output, details);
	sonde_output_printf(
		output,
		"</title><rect x=\"%.2f\" y=\"%" PRIu64
		"\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/><text x=\"%.2f\" y=\"%" PRIu64 "\">",
		x, y, width, ROW - 1, fill, x + LABEL_INSET, y + 12);
	write_label(output, name, width);
	sonde_output_text(output, "</text></g>\n");
}

void sonde_svg_draw_note(struct sonde_output *output, int x, int y, const char *text)
{
	sonde_output_printf(output, "<text x=\"%d\" y=\"%d\" fill=\"#555\">", x, y);
	write_label(output, text, WIDTH - MARGIN - x);
	sonde_output_text(output, "</text>\n");
}

void sonde_svg_begin(const struct sonde_svg_canvas *canvas, const char *title, const char *subtitle)
{
	struct sonde_output *output = canvas->output;
	uint64_t height = top_of_row(canvas, canvas->flame->max_depth) + ROW + MARGIN;
	sonde_output_printf(
		output,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu64
		"\" viewBox=\"0 0 %d %" PRIu64 "\" font-family=\"monospace\" font-size=\"11.6\">\n"
		"<style>g,#search{cursor:pointer}g:hover rect{stroke:#000;stroke-width:.7}"
		"g text{pointer-events:none}.match rect{fill:#d58cff}.above{opacity:.45}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	write_label(output, title, GRAPH_WIDTH * 0.75);
	sonde_output_text(output, "</text>\n");
	sonde_svg_draw_note(output, MARGIN, 42, subtitle);
	sonde_output_printf(
		output,
		"<text id=\"search\" x=\"%d\" y=\"42\" text-anchor=\"end\" fill=\"#0b57d0\"/>\n",
		WIDTH - MARGIN);
}

void sonde_svg_end(const struct sonde_svg_canvas *canvas)
{
	sonde_output_printf(canvas->output, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
			    sonde_svg_script);
}
