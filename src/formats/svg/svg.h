// formats/svg/svg.h: a flame graph as one SVG file that needs nothing else.
#pragma once
#include "formats/format.h"

extern const struct sonde_format sonde_svg_format;
