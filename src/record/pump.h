// record/pump.h: moves events from an engine to a worker until the recording should stop.
#pragma once
#include "record/control.h"
#include "record/engine.h"
#include "record/worker.h"
#include <stdatomic.h>

/// Set the first three, and leave the rest zero.
struct sonde_pump {
	struct sonde_control *control;
	struct sonde_engine *engine;
	struct sonde_worker *worker;
	/// Those that the worker has not taken yet.
	struct sonde_buffer events;
	SONDE_VECTOR(struct pollfd) watches;
	int64_t deadline_ns, next_survey_ns, next_offer_ns;
	/// The last drain found nothing.
	atomic_bool is_idle;
};

/// `duration_ns` is 0 for no limit.
void sonde_pump_run(struct sonde_pump *pump, int64_t duration_ns, size_t standby_threads);
void sonde_pump_deinit(struct sonde_pump *pump);
