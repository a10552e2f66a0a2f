#include "cli/command.h"

const struct sonde_command *const sonde_commands[] = {
	NULL,
};
