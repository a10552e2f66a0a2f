// formats/svg/canvas.h: draws a flame graph that is laid out. Every text stays text.
#pragma once
#include "formats/svg/layout.h"
#include "io/output.h"

/// In pixels. zoom.js lays labels out in the same way.
enum { SONDE_SVG_WIDTH = 1200, SONDE_SVG_MARGIN = 10 };
/// Boxes down to a tenth of a pixel are worth drawing, since zooming shows them.
enum { SONDE_SVG_RESOLUTION = (SONDE_SVG_WIDTH - 2 * SONDE_SVG_MARGIN) * 10 };

struct sonde_svg_canvas {
	struct sonde_output *output;
	const struct sonde_flame *flame;
	/// Room for the caller between the subtitle and the boxes. It may hold no "g" element.
	int extra_height;
};

void sonde_svg_begin(const struct sonde_svg_canvas *canvas, const char *title,
		     const char *subtitle);
/// The root comes first. `details` appear under the name on hovering, and `fill` is a CSS colour.
void sonde_svg_draw_box(const struct sonde_svg_canvas *canvas, const struct sonde_flame_box *box,
			const char *name, const char *details, const char *fill);
/// One grey line, shortened to end at the margin.
void sonde_svg_draw_note(struct sonde_output *output, int x, int y, const char *text);
void sonde_svg_end(const struct sonde_svg_canvas *canvas);
