#include "cli/remote/protocol.h"

struct server {
	struct sonde_link *link;
	struct sonde_delivery *delivery;
	struct sonde_job_options options;
	/// It has a path from its start until the application is told of its end.
	struct sonde_job job;
	/// If a command succeeds.
	struct sonde_buffer reply;
	bool is_done, has_failed;
};

static struct sonde_error *start(struct server *server, struct sonde_job_options options)
{
	if (server->job.pid)
		return sonde_error_new(
			"a recording is running already; send STOP or SHUTDOWN first");
	SONDE_SCOPED(sonde_job) job = { 0 };
	SONDE_TRY(sonde_job_start(&options, server->delivery->notices, &job));
	sonde_job_deinit(&server->job);
	server->job = job;
	job = (struct sonde_job){ 0 };
	server->options.pid = options.pid;
	server->options.birth = options.birth;
	sonde_notify(server->delivery->notices, "recording process %d", options.pid);
	sonde_buffer_printf(&server->reply, "OK %s", server->job.path);
	return NULL;
}

static struct sonde_error *on_pid(struct server *server, const char *argument)
{
	char *end;
	long long pid = strtoll(argument, &end, 10);
	if (argument[0] < '1' || argument[0] > '9' || end[strspn(end, " \t")] || pid > INT32_MAX)
		return sonde_error_new("PID needs a process's number, not '%.40s'", argument);
	struct sonde_job_options options = server->options;
	SONDE_TRY(sonde_proc_find(pid, "process", &options.pid));
	options.birth = sonde_proc_status_of(options.pid).birth;
	return start(server, options);
}

static struct sonde_error *on_start(struct server *server, const char *argument)
{
	if (server->options.pid == 0)
		return sonde_error_new(
			"the application is in another pid namespace; send PID first");
	struct sonde_job_options options = server->options;
	options.name = argument;
	return start(server, options);
}

/// On success the caller frees `*ret_path`.
static struct sonde_error *finish(struct server *server, char **ret_path)
{
	struct sonde_error *error = sonde_job_stop(&server->job);
	if (!error)
		*ret_path = SONDE_MOVE(server->job.path);
	sonde_job_deinit(&server->job);
	return error;
}

static struct sonde_error *on_stop(struct server *server, const char *argument SONDE_UNUSED)
{
	if (!server->job.path)
		return sonde_error_new("no recording is running; send PID or START first");
	SONDE_AUTO_FREE char *path = NULL;
	SONDE_TRY(finish(server, &path));
	sonde_buffer_printf(&server->reply, "OK %s", path);
	return sonde_delivery_name(server->delivery, path);
}

static struct sonde_error *on_symbol_path(struct server *server, const char *argument)
{
	if (!argument[0])
		return sonde_error_new("SYMBOLPATH needs a folder or a file");
	return sonde_delivery_add_symbols(server->delivery, argument);
}

static struct sonde_error *on_no_upload(struct server *server, const char *argument SONDE_UNUSED)
{
	server->delivery->uploads = false;
	return NULL;
}

static struct sonde_error *on_shutdown(struct server *server, const char *argument SONDE_UNUSED)
{
	server->is_done = true;
	if (!server->job.path)
		return NULL;
	sonde_notify(server->delivery->notices, "finishing %s", server->job.path);
	SONDE_AUTO_FREE char *path = NULL;
	SONDE_TRY(finish(server, &path));
	sonde_link_release_signals();
	return sonde_deliver(server->delivery, path, &server->reply);
}

static const struct {
	const char *name;
	struct sonde_error *(*run)(struct server *server, const char *argument);
	bool takes_argument;
} commands[] = {
	{ "PID", on_pid, true },      { "START", on_start, true },
	{ "STOP", on_stop },	      { "SYMBOLPATH", on_symbol_path, true },
	{ "NOUPLOAD", on_no_upload }, { "SHUTDOWN", on_shutdown },
};

static struct sonde_error *obey(struct server *server, char *line)
{
	const char *name = strsep(&line, " "), *argument = line ?: "";
	for (size_t i = 0; i < SONDE_COUNT(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (!commands[i].takes_argument && argument[strspn(argument, " \t")])
			return sonde_error_new("%s takes no argument", name);
		return commands[i].run(server, argument);
	}
	return sonde_error_new(
		"unknown command '%.40s'; there are PID, START, STOP, SYMBOLPATH, NOUPLOAD and SHUTDOWN",
		name);
}

static void answer(struct server *server, char *line)
{
	server->reply.size = 0;
	SONDE_AUTO(sonde_error) error = obey(server, line);
	server->has_failed = error && server->is_done;
	if (error)
		sonde_link_send_error(server->link, error->message);
	else
		sonde_link_send(server->link, "",
				server->reply.size ? sonde_buffer_text(&server->reply) : "OK");
}

static void listen_to_job(struct server *server)
{
	sonde_job_listen(&server->job);
	if (!server->job.pid)
		sonde_notify(server->delivery->notices, "the recording has ended%s%s",
			     server->job.error ? ": " : "",
			     server->job.error ? server->job.error->message : "");
}

/// With nobody to cancel it, nothing is uploaded.
static void leave(struct server *server)
{
	server->is_done = true;
	if (!server->job.path)
		return;
	SONDE_AUTO_FREE char *path = NULL;
	SONDE_AUTO(sonde_error)
	error = finish(server, &path) ?: sonde_delivery_name(server->delivery, path);
	server->has_failed = error != NULL;
	sonde_notify(server->delivery->notices, "%s%s", error ? "" : "saved ",
		     error ? error->message : path);
}

bool sonde_serve_commands(struct sonde_link *link, const struct sonde_job_options *model,
			  struct sonde_delivery *delivery)
{
	struct server server = { link, delivery, *model };
	while (!server.is_done) {
		char *line = NULL;
		enum sonde_link_news news =
			sonde_link_wait(link, server.job.pid ? server.job.fd : -1, &line);
		if (news == SONDE_LINK_END)
			leave(&server);
		else if (news == SONDE_LINK_OTHER)
			listen_to_job(&server);
		else if (news == SONDE_LINK_BAD_LINE)
			sonde_link_send_error(link,
					      "the line is longer than 16 KiB, or holds a NUL");
		else if (line[0])
			answer(&server, line);
	}
	sonde_buffer_deinit(&server.reply);
	return !server.has_failed;
}
