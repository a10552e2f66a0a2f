// base/error.h: error objects. A function that can fail returns one, or NULL for success.
#pragma once
#include "base/macros.h"

struct sonde_error {
	/// Reads "file: place: cause". A remedy may follow on lines of its own.
	char *message;
	/// The errno behind it, or 0.
	int code;
};

__attribute__((returns_nonnull)) struct sonde_error *sonde_error_new(const char *format, ...)
	SONDE_PRINTF(1, 2);
/// The message, then ": " and the text of errno value `code`.
__attribute__((returns_nonnull)) struct sonde_error *sonde_error_os(int code, const char *format,
								    ...) SONDE_PRINTF(2, 3);
/// Puts the text and ": " before the message. NULL stays NULL.
struct sonde_error *sonde_error_prefix(struct sonde_error *error, const char *format, ...)
	SONDE_PRINTF(2, 3);
/// Adds a line that says what to do about it. NULL stays NULL.
struct sonde_error *sonde_error_advise(struct sonde_error *error, const char *format, ...)
	SONDE_PRINTF(2, 3);
/// Accepts NULL.
void sonde_error_destroy(struct sonde_error *error);
SONDE_DEFINE_AUTO(sonde_error)

/// Returns the error from the calling function, if there is one.
#define SONDE_TRY(call) \
	do { \
		struct sonde_error *error_ = (call); \
		if (SONDE_UNLIKELY(error_)) \
			return error_; \
	} while (0)

/// Where lower layers send what the user should know but that stops nothing. All zeros discards.
struct sonde_notices {
	void (*show)(void *context, const char *message);
	void *context;
};

void sonde_notify(struct sonde_notices notices, const char *format, ...) SONDE_PRINTF(2, 3);
