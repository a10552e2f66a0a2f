#include "base/error.h"
#include "base/alloc.h"
#include "base/buffer.h"
#include <string.h>

/// Formats the calling function's variable arguments into a string that the caller frees.
#define FORMAT_ARGUMENTS(format) \
	({ \
		struct sonde_buffer text_ = { 0 }; \
		va_list arguments_; \
		va_start(arguments_, format); \
		sonde_buffer_vprintf(&text_, format, arguments_); \
		va_end(arguments_); \
		sonde_buffer_text(&text_); \
	})

static struct sonde_error *with_message(struct sonde_error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct sonde_error *sonde_error_new(const char *format, ...)
{
	return with_message(SONDE_NEW(struct sonde_error), FORMAT_ARGUMENTS(format));
}

struct sonde_error *sonde_error_os(int code, const char *format, ...)
{
	SONDE_AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	struct sonde_error *error = sonde_error_new("%s: %s", text, strerror(code));
	error->code = code;
	return error;
}

struct sonde_error *sonde_error_prefix(struct sonde_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	SONDE_AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	return with_message(error, sonde_format("%s: %s", text, error->message));
}

struct sonde_error *sonde_error_advise(struct sonde_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	SONDE_AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	return with_message(error, sonde_format("%s\n%s", error->message, text));
}

void sonde_error_destroy(struct sonde_error *error)
{
	if (error)
		free(error->message);
	free(error);
}

void sonde_notify(struct sonde_notices notices, const char *format, ...)
{
	if (!notices.show)
		return;
	SONDE_AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	notices.show(notices.context, text);
}
