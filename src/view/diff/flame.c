// A box is as wide as the mean of its two sides, so what vanished shows as much as what is new.
#include "formats/svg/canvas.h"
#include "view/diff/comparison.h"
#include <math.h>
#include <stdio.h>

/// The root's weight in the layout.
#define WHOLE 1e12

enum { LEGEND_TOP = 52, LEGEND_HEIGHT = 26, SWATCH_WIDTH = 84, NOTE_HEIGHT = 16 };

struct colour {
	double red, green, blue;
};

// Orange and blue stay apart in every common kind of colour blindness, and bear black text.
static const struct colour neutral = { 221, 221, 221 };
static const struct colour palest[] = { { 200, 225, 245 }, { 253, 222, 180 } };
static const struct colour deepest[] = { { 70, 145, 220 }, { 240, 120, 20 } };

/// `tilt` goes from -1 for what is gone, through 0 for no real change, to 1 for what is new.
static struct sonde_figure fill_of(double tilt)
{
	struct colour from = tilt == 0 ? neutral : palest[tilt > 0], to = deepest[tilt > 0];
	double depth = sqrt(fabs(tilt));
	struct sonde_figure fill;
	snprintf(fill.text, sizeof fill.text, "#%02lx%02lx%02lx",
		 lround(from.red + depth * (to.red - from.red)),
		 lround(from.green + depth * (to.green - from.green)),
		 lround(from.blue + depth * (to.blue - from.blue)));
	return fill;
}

/// Both sides of the root sum to 1.
static double width_of(const struct sonde_diff *diff, const struct sonde_mass *masses, int side)
{
	const struct sonde_mass *wholes = diff->baseline.wholes;
	double whole = diff->baseline.is_absolute ? (double)wholes[SONDE_BEFORE].weight +
							    (double)wholes[SONDE_AFTER].weight
						  : 2 * (double)wholes[side].weight;
	return (double)masses[side].weight / whole;
}

static const char *name_of_match(const void *diff, uint32_t match)
{
	return ((const struct sonde_diff *)diff)->matches.functions.items[match].name;
}

static struct sonde_flame lay_out(const struct sonde_diff *diff)
{
	SONDE_AUTO_FREE int64_t *weights = sonde_alloc(diff->nodes.count, sizeof *weights);
	for (size_t id = 0; id < diff->nodes.count; id++) {
		const struct sonde_mass *masses = diff->node_masses.items[id].sides;
		weights[id] = (int64_t)(WHOLE * (width_of(diff, masses, SONDE_BEFORE) +
						 width_of(diff, masses, SONDE_AFTER)));
	}
	struct sonde_flame_tree tree = { diff->nodes.items, weights, diff->nodes.count,
					 name_of_match, diff };
	return sonde_flame_lay_out(&tree, SONDE_SVG_RESOLUTION);
}

/// One for each box, corrected for the number of boxes. The caller frees them.
static struct sonde_change *changes_of(const struct sonde_diff *diff,
				       const struct sonde_flame *flame)
{
	struct sonde_change *changes = sonde_alloc(flame->boxes.count, sizeof *changes);
	struct sonde_p_values family = { 0 };
	for (size_t i = 0; i < flame->boxes.count; i++) {
		changes[i] = sonde_change_of(
			diff, diff->node_masses.items[flame->boxes.items[i].node].sides);
		if (diff->is_tested)
			sonde_vector_push(&family, &changes[i].p_value);
	}
	sonde_correct_p_values(&family);
	sonde_vector_deinit(&family);
	return changes;
}

static void write_box(const struct sonde_svg_canvas *canvas, const struct sonde_diff *diff,
		      const struct sonde_flame_box *box, const struct sonde_change *change)
{
	const struct sonde_match *function = &diff->matches.functions.items[box->key];
	double before = width_of(diff, change->masses, SONDE_BEFORE);
	double after = width_of(diff, change->masses, SONDE_AFTER);
	bool is_real = sonde_change_is_real(change);
	const char *verdict = !is_real	    ? (change->percent != 0 ? ", within noise" : "")
			      : before == 0 ? ", new"
			      : after == 0  ? ", gone"
					    : "";
	SONDE_AUTO_FREE char *details = sonde_format(
		"%s → %s (%s%s)%s%s", sonde_side_figure(diff, change, SONDE_BEFORE).text,
		sonde_side_figure(diff, change, SONDE_AFTER).text,
		sonde_change_figure(change->percent).text, verdict,
		function->module[0] ? ", in " : "", function->module);
	sonde_svg_draw_box(canvas, box, function->name, details,
			   fill_of(is_real ? (after - before) / (after + before) : 0).text);
}

static void write_legend(struct sonde_output *output, bool is_tested)
{
	const struct {
		const char *label;
		double tilt;
	} swatches[] = { { "gone", -1 },
			 { "half", -1.0 / 3 },
			 { "-10%", -0.1 / 1.9 },
			 { is_tested ? "noise" : "same", 0 },
			 { "+10%", 0.1 / 2.1 },
			 { "double", 1.0 / 3 },
			 { "new", 1 } };
	for (int i = 0; i < (int)SONDE_COUNT(swatches); i++) {
		int x = SONDE_SVG_MARGIN + i * SWATCH_WIDTH;
		sonde_output_printf(
			output,
			"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>"
			"<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
			x, LEGEND_TOP, SWATCH_WIDTH - 1, fill_of(swatches[i].tilt).text,
			x + SWATCH_WIDTH / 2, LEGEND_TOP + 12, swatches[i].label);
	}
	sonde_svg_draw_note(
		output, SONDE_SVG_MARGIN + (int)SONDE_COUNT(swatches) * SWATCH_WIDTH + 12,
		LEGEND_TOP + 12,
		"Colour is the change with callees. Width is the mean of before and after.");
}

void sonde_write_comparison_svg(struct sonde_output *output,
				const struct sonde_comparison *comparison)
{
	const struct sonde_diff *diff = &comparison->diff;
	SONDE_SCOPED(sonde_flame) flame = lay_out(diff);
	SONDE_AUTO_FREE struct sonde_change *changes = changes_of(diff, &flame);
	SONDE_AUTO_FREE char *before = sonde_side_extent(diff, SONDE_BEFORE);
	SONDE_AUTO_FREE char *after = sonde_side_extent(diff, SONDE_AFTER);
	SONDE_AUTO_FREE char *title =
		sonde_format("%s → %s", comparison->options.titles[SONDE_BEFORE],
			     comparison->options.titles[SONDE_AFTER]);
	SONDE_AUTO_FREE char *subtitle =
		sonde_format("%s → %s, compared as %s. Callees hang below their callers.", before,
			     after, diff->baseline.is_absolute ? "amounts" : "shares");
	int caveat_count = (int)comparison->caveats.count;
	struct sonde_svg_canvas canvas = { output, &flame,
					   LEGEND_HEIGHT + caveat_count * NOTE_HEIGHT };
	sonde_svg_begin(&canvas, title, subtitle);
	write_legend(output, diff->is_tested);
	for (int i = 0; i < caveat_count; i++)
		sonde_svg_draw_note(output, SONDE_SVG_MARGIN,
				    LEGEND_TOP + LEGEND_HEIGHT + 6 + i * NOTE_HEIGHT,
				    comparison->caveats.items[i]);
	for (size_t i = 0; i < flame.boxes.count; i++)
		write_box(&canvas, diff, &flame.boxes.items[i], &changes[i]);
	sonde_svg_end(&canvas);
}
