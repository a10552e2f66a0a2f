// view/annotate/text.h: an annotation for a terminal.
#pragma once
#include "view/annotate/annotate.h"
#include "view/page.h"

/// Shows the lines and instructions that have at least `min_percent` of the function's total,
/// with those around them. `whole` is the weight of all samples.
void sonde_add_annotation(struct sonde_page *page, const struct sonde_profile *profile,
			  const struct sonde_annotation *annotation, int64_t whole,
			  double min_percent);
