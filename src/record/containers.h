// record/containers.h: asks the container engines' own commands about a name.
#pragma once
#include "base/error.h"

/// The whole id, which the caller frees. The error holds what the engines said.
SONDE_MUST_USE struct sonde_error *sonde_container_id(const char *name, char **ret);
