// cli/remote/protocol.h: answers an application's commands. docs/control.md specifies them.
#pragma once
#include "cli/remote/delivery.h"
#include "cli/remote/link.h"
#include "record/job.h"

/// Returns after SHUTDOWN, or when the link ends, with any capture complete. `model` says how to
/// record, and whom until a PID command comes. False if the last capture could not be finished.
bool sonde_serve_commands(struct sonde_link *link, const struct sonde_job_options *model,
			  struct sonde_delivery *delivery);
