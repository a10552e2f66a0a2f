// formats/losses.h: losses in words, for formats that can only keep them as notes.
#pragma once
#include "profile/profile.h"

/// Such as "12 samples lost: the kernel's buffer was full". The caller frees it.
char *sonde_describe_loss(const struct sonde_profile *profile, const struct sonde_loss *loss);
