#include "view/web/site.h"
#include "base/text.h"
#include "view/web/html.h"
#include <errno.h>
#include <sys/random.h>

#define FIREFOX_ORIGIN "https://profiler.firefox.com"

enum { TOKEN_LENGTH = 2 * SONDE_TOKEN_SIZE };

static struct sonde_error *make_token(char *token)
{
	uint8_t bytes[SONDE_TOKEN_SIZE];
	if (getentropy(bytes, sizeof bytes) != 0)
		return sonde_error_os(errno, "cannot make a token");
	SONDE_SCOPED(sonde_buffer) hex = { 0 };
	sonde_buffer_add_hex(&hex, bytes, sizeof bytes);
	memcpy(token, sonde_buffer_text(&hex), TOKEN_LENGTH + 1);
	return NULL;
}

struct sonde_error *sonde_site_init(struct sonde_site *site, uint16_t port)
{
	SONDE_TRY(make_token(site->token));
	SONDE_TRY(make_token(site->launch_token));
	site->launch_url = sonde_format("http://127.0.0.1:%u/%s/", port, site->launch_token);
	site->url = site->explorer
			    ? sonde_format("http://127.0.0.1:%u/%s/", port, site->token)
			    : sonde_format("%s/from-url/http%%3A%%2F%%2F127.0.0.1%%3A%u%%2F%s"
					   "%%2Fprofile.json/",
					   FIREFOX_ORIGIN, port, site->token);
	return NULL;
}

void sonde_site_deinit(struct sonde_site *site)
{
	free(site->url);
	free(site->launch_url);
}

/// What follows the token in the path, or NULL. The time taken does not tell how much was right.
static const char *path_below(const char *path, const char *token)
{
	if (path[0] != '/' || strlen(path + 1) < TOKEN_LENGTH)
		return NULL;
	unsigned differences = 0;
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		differences |= (unsigned)(path[1 + i] ^ token[i]);
	return differences == 0 ? path + 1 + TOKEN_LENGTH : NULL;
}

/// A page can point its own name at this address, but cannot send this Host. Any port will do,
/// since a tunnel may change it.
static bool is_local_host(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	for (size_t i = 0; host && i < SONDE_COUNT(names); i++) {
		if (!sonde_starts_with(host, names[i]))
			continue;
		const char *port = host + strlen(names[i]);
		return !port[0] || (port[0] == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

static bool is_allowed_origin(const struct sonde_site *site,
			      const struct sonde_http_request *request)
{
	const char *origin = request->origin;
	if (!origin)
		return true;
	if (site->firefox_profile)
		return strcmp(origin, FIREFOX_ORIGIN) == 0;
	return sonde_starts_with(origin, "http://") &&
	       strcmp(origin + strlen("http://"), request->host) == 0;
}

static void say(struct sonde_http_response *response, unsigned status, const char *text)
{
	response->status = status;
	sonde_http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
	sonde_buffer_add_text(&response->owned, text);
}

static void redirect(struct sonde_http_response *response, const char *url)
{
	response->status = 303;
	sonde_http_add_header(response, "Location", url);
}

static void answer_query(const struct sonde_site *site, const struct sonde_http_request *request,
			 struct sonde_http_response *response)
{
	SONDE_AUTO(sonde_output) answer = sonde_output_to_memory();
	SONDE_AUTO(sonde_error)
	error = sonde_explorer_answer(site->explorer, request->body, answer);
	if (error) {
		say(response, 400, error->message);
		return;
	}
	sonde_http_add_header(response, "Content-Type", "application/json");
	response->owned = answer->buffer;
	answer->buffer = (struct sonde_buffer){ 0 };
}

static void send_page(struct sonde_http_response *response)
{
	sonde_http_add_header(response, "Content-Type", "text/html; charset=utf-8");
	response->bytes = sonde_viewer_page;
	response->size = strlen(sonde_viewer_page);
}

static void send_firefox_profile(const struct sonde_site *site, bool is_preflight,
				 struct sonde_http_response *response)
{
	sonde_http_add_header(response, "Access-Control-Allow-Origin", FIREFOX_ORIGIN);
	if (is_preflight) {
		sonde_http_add_header(response, "Access-Control-Allow-Methods", "GET");
		sonde_http_add_header(response, "Access-Control-Allow-Private-Network", "true");
		return;
	}
	sonde_http_add_header(response, "Content-Type", "application/json");
	response->bytes = site->firefox_profile->data;
	response->size = site->firefox_profile->size;
}

static void route(struct sonde_site *site, const struct sonde_http_request *request,
		  const char *path, struct sonde_http_response *response)
{
	bool is_get = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
	bool is_preflight = strcmp(request->method, "OPTIONS") == 0;
	if (site->firefox_profile && strcmp(path, "/profile.json") == 0 && (is_get || is_preflight))
		send_firefox_profile(site, is_preflight, response);
	else if (site->explorer && strcmp(path, "/") == 0 && is_get)
		send_page(response);
	else if (site->explorer && strcmp(path, "/query") == 0 &&
		 strcmp(request->method, "POST") == 0)
		answer_query(site, request, response);
	else if (!path[0] && is_get)
		redirect(response, site->url);
	else
		say(response, 404, "There is no such page.");
}

static void respond(void *context, const struct sonde_http_request *request,
		    struct sonde_http_response *response)
{
	struct sonde_site *site = context;
	sonde_http_add_header(response, "Cache-Control", "no-store");
	sonde_http_add_header(response, "Referrer-Policy", "no-referrer");
	sonde_http_add_header(response, "X-Content-Type-Options", "nosniff");
	const char *path = path_below(request->path, site->token);
	if (!is_local_host(request->host) || !is_allowed_origin(site, request)) {
		say(response, 403, "Only this machine's own pages may ask.");
	} else if (path) {
		route(site, request, path, response);
	} else if (!site->has_launched && path_below(request->path, site->launch_token)) {
		site->has_launched = true;
		redirect(response, site->url);
	} else {
		say(response, 403, "Open the whole address that sonde view printed.");
	}
}

struct sonde_http_handler sonde_site_handler(struct sonde_site *site)
{
	return (struct sonde_http_handler){ respond, site };
}
