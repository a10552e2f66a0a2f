// cli/upload.h: what sonde upload shares with the commands that upload when they are done.
#pragma once
#include "cli/command.h"
#include "publish/upload.h"

/// For a group over struct sonde_upload_options.
extern const struct sonde_option sonde_upload_option_list[];

/// Whether any of those options was given.
bool sonde_upload_options_are_given(const struct sonde_upload_options *options);
/// Uploads with notices and progress on the console. On success the caller frees `*ret_url`.
SONDE_MUST_USE struct sonde_error *sonde_upload_on_console(const struct sonde_profile *profile,
							   struct sonde_upload_options options,
							   char **ret_url);
