// view/web/html.h: the viewer's page, for the server or as a file that holds its profile.
#pragma once
#include "base/lists.h"
#include "io/output.h"
#include "profile/profile.h"

/// A browser unpacks and sums this many in about a second, and in a few hundred megabytes.
enum { SONDE_HTML_MAX_EVENTS = 2000000, SONDE_HTML_MAX_STACKS = 5000000 };

/// Without a profile in it, the page asks the server that sent it. scripts/embed-page.py makes it.
extern const char sonde_viewer_page[];

/// Source files are included only from below `source_folders`. Errors start with `title`.
SONDE_MUST_USE struct sonde_error *sonde_write_html(const struct sonde_profile *profile,
						    const char *title,
						    const struct sonde_words *source_folders,
						    struct sonde_output *output);
