#include "cli/console.h"
#include "cli/command.h"
#include "cli/progress.h"
#include <errno.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, LEAST_WIDTH = 40, GREATEST_WIDTH = 1000 };

const char *const sonde_color_choices[] = { "auto", "always", "never", NULL };

static enum sonde_color_choice color_choice;

void sonde_console_choose_color(enum sonde_color_choice choice)
{
	color_choice = choice;
}

static const char *variable(const char *name)
{
	return getenv(name) ?: "";
}

static size_t terminal_width(int fd)
{
	struct winsize size;
	size_t width = strtoul(variable("COLUMNS"), NULL, 10);
	if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
		width = size.ws_col;
	return width ? SONDE_MIN(SONDE_MAX(width, LEAST_WIDTH), GREATEST_WIDTH) : USUAL_WIDTH;
}

static bool locale_is_utf8(void)
{
	static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	for (size_t i = 0; i < SONDE_COUNT(names); i++) {
		const char *locale = variable(names[i]);
		if (locale[0])
			return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
	}
	return false;
}

struct sonde_page sonde_console_page(FILE *stream)
{
	bool is_terminal = isatty(fileno(stream));
	bool suits_color =
		is_terminal && !variable("NO_COLOR")[0] && strcmp(variable("TERM"), "dumb") != 0;
	return (struct sonde_page){
		.width = is_terminal ? terminal_width(fileno(stream)) : 0,
		.has_color = color_choice == SONDE_COLOR_AUTO ? suits_color
							      : color_choice == SONDE_COLOR_ALWAYS,
		.has_unicode = locale_is_utf8(),
	};
}

struct sonde_error *sonde_console_show(const struct sonde_page *page, FILE *stream)
{
	size_t size = page->text.size;
	if ((size > 0 && fwrite(page->text.data, 1, size, stream) != size) || fflush(stream) != 0)
		return sonde_error_os(errno, "standard %s", stream == stdout ? "output" : "error");
	return NULL;
}

/// Later lines are indented, so that text from a file cannot pass for a message of its own.
static void print_message(enum sonde_ink ink, const char *message)
{
	sonde_progress_clear();
	SONDE_SCOPED(sonde_page) page = sonde_console_page(stderr);
	sonde_page_add(&page, ink, "sonde:");
	for (const char *indent = " ";; indent = "       ") {
		size_t size = strcspn(message, "\n");
		sonde_page_printf(&page, SONDE_INK_PLAIN, "%s%.*s", indent, (int)size, message);
		sonde_page_end_line(&page);
		if (!message[size])
			break;
		message += size + 1;
	}
	sonde_error_destroy(sonde_console_show(&page, stderr));
}

void sonde_console_notice(const char *format, ...)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	print_message(SONDE_INK_STRONG, sonde_buffer_text(&text));
}

static void show_notice(void *context SONDE_UNUSED, const char *message)
{
	print_message(SONDE_INK_STRONG, message);
}

struct sonde_notices sonde_console_notices(void)
{
	return (struct sonde_notices){ show_notice, NULL };
}

int sonde_console_finish(struct sonde_error *error)
{
	sonde_progress_clear();
	if (!error)
		return SONDE_EXIT_OK;
	print_message(SONDE_INK_ALARM, error->message);
	sonde_error_destroy(error);
	return SONDE_EXIT_FAILURE;
}

int sonde_usage_error(const struct sonde_command *command, const char *format, ...)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	sonde_buffer_printf(&text, "\nSee: sonde %s%s--help", command ? command->name : "",
			    command ? " " : "");
	print_message(SONDE_INK_ALARM, sonde_buffer_text(&text));
	return SONDE_EXIT_USAGE;
}
