#include "cli/command.h"

// clang-format off
const struct sonde_command *const sonde_commands[] = {
	&sonde_record_command,
	&sonde_top_command,
	&sonde_report_command,
	&sonde_view_command,
	&sonde_diff_command,
	&sonde_convert_command,
	&sonde_samples_command,
	&sonde_symbolize_command,
	&sonde_upload_command,
	&sonde_control_command,
	&sonde_doctor_command,
	NULL,
};
// clang-format on
