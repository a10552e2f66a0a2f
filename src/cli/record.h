// cli/record.h: what sonde record was asked to do, and the doing of it.
#pragma once
#include "publish/upload.h"
#include "record/session.h"

/// Sonde's own failure, told apart from a launched command's as env does.
enum { SONDE_EXIT_RECORDER_FAILED = 125 };

/// The kernel's timer goes no faster.
enum { SONDE_MAX_FREQUENCY = 100000 };

struct sonde_record_settings {
	struct sonde_target_options targets;
	struct sonde_words events, symbols;
	int64_t frequency, period_ns, duration_ns, delay_ns, buffer_size;
	int engine;
	const char *output, *stats_path;
	bool measures_wall_time;
	bool terminates, starts_paused, replaces, is_quiet, views, shows_stats, prints_json;
	bool defers_names, uploads;
	struct sonde_upload_options upload;
};

/// `command` may be empty. Prints what there is to say, and returns the exit status. It sets
/// `*ret_path`, which the caller frees, if there is a capture to look at.
int sonde_record_to_file(const struct sonde_record_settings *settings,
			 const struct sonde_words *command, char **ret_path);
