#include "formats/svg/svg.h"
#include "base/clock.h"
#include "base/text.h"
#include "formats/omissions.h"
#include "formats/svg/layout.h"
#include "io/output.h"
#include <inttypes.h>

extern const char sonde_svg_script[];

// In pixels. zoom.js lays labels out in the same way.
enum { WIDTH = 1200, MARGIN = 10, HEADER = 56, ROW = 17, LABEL_INSET = 3, CHARACTER = 7 };
enum { GRAPH_WIDTH = WIDTH - 2 * MARGIN, BOXES_PER_PIXEL = 10, LEAST_LABEL = 3 };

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

/// Hue tells the kind of code, and lightness sets neighbours apart.
static void write_colour(struct sonde_output *output, const struct sonde_profile *profile,
			 const struct sonde_frame *frame)
{
	static const struct {
		const char *category;
		int hue;
	} hues[] = { { SONDE_CATEGORY_KERNEL, 205 },
		     { SONDE_CATEGORY_JAVASCRIPT, 52 },
		     { SONDE_CATEGORY_JIT, 150 },
		     { SONDE_CATEGORY_GC, 300 } };
	const struct sonde_function *function = &profile->functions.items[frame->function];
	struct sonde_string name = sonde_strings_get(&profile->strings, function->name);
	bool is_grey = frame->function == 0 || (function->flags & SONDE_FUNCTION_PSEUDO);
	int hue = 26, shade = (int)(sonde_hash_bytes(name.text, name.size) % 16);
	for (size_t i = 0; i < SONDE_COUNT(hues); i++) {
		if (sonde_starts_with(sonde_profile_text(profile, frame->category),
				      hues[i].category)) {
			hue = hues[i].hue;
			is_grey = false;
		}
	}
	int saturation = is_grey ? 0 : function->flags & SONDE_FUNCTION_UNNAMED ? 30 : 80;
	sonde_output_printf(output, "hsl(%d,%d%%,%d%%)", hue + shade / 2 - 4, saturation,
			    66 + shade);
}

static void write_amount(struct sonde_output *output, const struct sonde_profile *profile,
			 uint32_t metric, int64_t weight)
{
	const char *name = sonde_profile_text(profile, profile->metrics.items[metric].name);
	const char *unit = sonde_profile_text(profile, profile->metrics.items[metric].unit);
	if (strcmp(unit, SONDE_UNIT_NANOSECONDS) == 0) {
		sonde_output_text(output, sonde_duration_text(weight).text);
		return;
	}
	sonde_output_printf(output, "%" PRId64 " ", weight);
	write_string(output, strcmp(unit, SONDE_UNIT_COUNT) == 0 ? name : unit);
}

static void write_box(struct sonde_output *output, const struct sonde_profile *profile,
		      uint32_t metric, const struct sonde_flame *flame,
		      const struct sonde_flame_box *box)
{
	const struct sonde_frame *frame = &profile->frames.items[box->frame];
	const struct sonde_function *function = &profile->functions.items[frame->function];
	const char *name = box->frame ? sonde_profile_text(profile, function->name) : "all";
	double total = (double)SONDE_MAX(flame->boxes.items[0].weight, 1);
	double x = MARGIN + GRAPH_WIDTH * (double)box->start / total;
	double width = GRAPH_WIDTH * (double)box->weight / total;
	uint64_t y = HEADER + (uint64_t)(flame->max_depth - box->depth) * ROW;
	sonde_output_printf(output, "<g data-box=\"%" PRId64 " %" PRId64 " %u\"><title>",
			    box->start, box->weight, box->depth);
	write_string(output, name);
	sonde_output_byte(output, '\n');
	write_amount(output, profile, metric, box->weight);
	sonde_output_printf(output, ", %.2f%%%s", 100 * (double)box->weight / total,
			    function->module ? ", in " : "");
	write_string(output, sonde_profile_module_name(profile, function->module));
	sonde_output_printf(output,
			    "</title><rect x=\"%.2f\" y=\"%" PRIu64
			    "\" width=\"%.2f\" height=\"%d\" fill=\"",
			    x, y, width, ROW - 1);
	write_colour(output, profile, frame);
	sonde_output_printf(output, "\"/><text x=\"%.2f\" y=\"%" PRIu64 "\">", x + LABEL_INSET,
			    y + 12);
	write_label(output, name, width);
	sonde_output_text(output, "</text></g>\n");
}

static void write_header(struct sonde_output *output, const struct sonde_profile *profile,
			 uint32_t metric, const struct sonde_flame *flame)
{
	uint64_t height = HEADER + ((uint64_t)flame->max_depth + 1) * ROW + MARGIN;
	const char *command = sonde_profile_fact(profile, SONDE_FACT_COMMAND);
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
	write_label(output, command[0] ? command : "Flame graph", GRAPH_WIDTH * 0.75);
	sonde_output_printf(output, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">", MARGIN);
	write_amount(output, profile, metric, flame->boxes.items[0].weight);
	sonde_output_printf(
		output,
		". Callees stand on their callers.</text>\n"
		"<text id=\"search\" x=\"%d\" y=\"42\" text-anchor=\"end\" fill=\"#0b57d0\"/>\n",
		WIDTH - MARGIN);
}

static struct sonde_error *write_svg(const struct sonde_profile *profile,
				     const struct sonde_write_options *options,
				     struct sonde_output *output)
{
	SONDE_SCOPED(sonde_flame) flame = { 0 };
	flame = sonde_flame_of(profile, (int)options->metric,
			       (int64_t)GRAPH_WIDTH * BOXES_PER_PIXEL);
	write_header(output, profile, options->metric, &flame);
	sonde_vector_each(box, &flame.boxes)
		write_box(output, profile, options->metric, &flame, box);
	sonde_output_printf(output, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
			    sonde_svg_script);
	if (flame.has_negative_weights)
		sonde_notify(options->notices,
			     "a flame graph cannot show negative weights, so they are left out");
	sonde_notify_omissions(profile, options->notices, sonde_svg_format.name, ~0U);
	return NULL;
}

const struct sonde_format sonde_svg_format = {
	.name = "svg",
	.description = "a flame graph, with zoom and search",
	.extensions = { ".svg" },
	.write = write_svg,
};
