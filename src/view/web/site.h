// view/web/site.h: what the viewer's server answers, and to whom. Any user of the machine and any
// web page can reach a loopback port, so every path starts with a token.
#pragma once
#include "view/explorer/explorer.h"
#include "view/web/http.h"

enum { SONDE_TOKEN_SIZE = 16 };

/// Set one of the first two, which must outlive it, and call sonde_site_init().
struct sonde_site {
	/// For our own page.
	struct sonde_explorer *explorer;
	/// JSON for profiler.firefox.com.
	const struct sonde_buffer *firefox_profile;

	char token[2 * SONDE_TOKEN_SIZE + 1];
	/// A browser is started with this one, which works once: others can read command lines.
	char launch_token[2 * SONDE_TOKEN_SIZE + 1];
	bool has_launched;
	/// For the user, and for the browser.
	char *url, *launch_url;
};

SONDE_MUST_USE struct sonde_error *sonde_site_init(struct sonde_site *site, uint16_t port);
struct sonde_http_handler sonde_site_handler(struct sonde_site *site);
void sonde_site_deinit(struct sonde_site *site);
