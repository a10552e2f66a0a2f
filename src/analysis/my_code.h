// analysis/my_code.h: tells a program's own code from that of the system, runtimes and packages.
#pragma once
#include "profile/profile.h"

/// Stands for the frames of a sample that has none of the program's own.
#define SONDE_EXTERNAL_NAME "[external code]"

/// Sets the flag of each frame that is not the program's own. It goes by paths and names.
void sonde_mark_external_frames(const struct sonde_profile *profile, bool *is_external);
