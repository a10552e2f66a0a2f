// record/scout.h: brings an engine to the targets, also to those that turn up later. It surveys on
// a thread of its own, so that reading /proc never holds up draining.
#pragma once
#include "record/engine.h"
#include "record/targets.h"

struct sonde_scout;

/// Has the engine watch what there is now, and appends the events that say so. The targets are the
/// scout's until it is destroyed. `wants_sleepers` asks that even on a whole machine every process
/// be announced.
SONDE_MUST_USE struct sonde_error *
sonde_scout_start(struct sonde_targets *targets, struct sonde_engine *engine, bool wants_sleepers,
		  struct sonde_notices notices, struct sonde_buffer *events,
		  struct sonde_scout **ret);
/// The same for what it has found since. Call it just after a drain, so that the engine knows which
/// processes it follows already.
void sonde_scout_admit(struct sonde_scout *scout, struct sonde_buffer *events);
/// No target is left, and none can come. Any thread may ask.
bool sonde_scout_is_done(const struct sonde_scout *scout);
void sonde_scout_destroy(struct sonde_scout *scout);
SONDE_DEFINE_AUTO(sonde_scout)
