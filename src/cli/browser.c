#include "cli/browser.h"
#include "base/text.h"
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

static bool is_set(const char *name)
{
	const char *value = getenv(name);
	return value && value[0];
}

/// In a session of its own, so that Ctrl-C here does not close the user's other tabs.
static bool launch(const char *program, const char *url)
{
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	const char *words[] = { program, url, NULL };
	int code =
		posix_spawnp(&(pid_t){ 0 }, program, &files, &attributes, (char **)words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return code == 0;
}

bool sonde_open_browser(const char *url)
{
	// A browser must not run as root in another user's desktop.
	if (geteuid() == 0 && is_set("SUDO_USER"))
		return false;
	SONDE_AUTO_FREE char *choices = sonde_strdup(getenv("BROWSER") ?: "");
	for (char *rest = choices, *program; (program = strsep(&rest, ":"));)
		if (program[0] && launch(program, url))
			return true;
	bool has_desktop = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
	return has_desktop && !is_set("SSH_CONNECTION") && launch("xdg-open", url);
}

char *sonde_tunnel_command(uint16_t port)
{
	char host[256] = "", ssh_port[8] = "22";
	if (sscanf(getenv("SSH_CONNECTION") ?: "", "%*s %*s %255s %7[0-9]", host, ssh_port) < 1)
		gethostname(host, sizeof host - 1);
	const struct passwd *account = getpwuid(getuid());
	const char *user = getenv("SUDO_USER") ?: account ? account->pw_name : "";
	SONDE_AUTO_FREE char *login = sonde_format("%s%s%s", user, user[0] ? "@" : "", host);
	struct sonde_buffer command = { 0 };
	sonde_buffer_printf(&command, "ssh -N -L %u:127.0.0.1:%u ", port, port);
	if (strcmp(ssh_port, "22") != 0)
		sonde_buffer_printf(&command, "-p %s ", ssh_port);
	sonde_add_shell_word(&command, login);
	return sonde_buffer_text(&command);
}
