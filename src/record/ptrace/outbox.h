// record/ptrace/outbox.h: what tracer threads have for the next drain. They print nothing
// themselves, since a target would stand still while a terminal kept them waiting.
#pragma once
#include "base/error.h"
#include "record/event.h"
#include <pthread.h>
#include <stdatomic.h>

/// All zeros is an empty one.
struct sonde_outbox {
	pthread_mutex_t lock;
	struct sonde_buffer events, leaving;
	SONDE_VECTOR(char *) notices;
	/// The formats of those that have been given.
	SONDE_VECTOR(const char *) topics;
	/// All that were posted, and those of them that found no room.
	_Atomic int64_t samples, lost_samples;
};

/// Moves the events in, and leaves the buffer empty.
void sonde_outbox_post(struct sonde_outbox *outbox, struct sonde_buffer *events);
/// Only the first notice of each format is kept.
void sonde_outbox_notify(struct sonde_outbox *outbox, const char *format, ...) SONDE_PRINTF(2, 3);
/// Moves the events out, as an engine's drain() does, and shows the notices.
void sonde_outbox_drain(struct sonde_outbox *outbox, struct sonde_buffer *events, size_t limit,
			struct sonde_notices notices);
void sonde_outbox_deinit(struct sonde_outbox *outbox);
