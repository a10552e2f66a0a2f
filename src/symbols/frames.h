// symbols/frames.h: puts what a symbolizer found into a profile.
#pragma once
#include "profile/profile.h"
#include "symbols/symbolizer.h"

/// The innermost frame, or 0 for an empty chain.
uint32_t sonde_store_chain(struct sonde_profile *profile, uint32_t module,
			   struct sonde_symbol_chain chain);
