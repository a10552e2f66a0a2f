// record/heap/feed.h: turns the heap sampler's records into events. They come from the targets'
// memory, so nothing in them is trusted.
#pragma once
#include "heap/lanes.h"
#include "record/feed.h"

/// Starts the events of kind SONDE_EVENT_HEAP. Actions with a stack are followed by a whole
/// struct sonde_sample_event.
struct sonde_heap_event {
	struct sonde_event event;
	enum sonde_heap_action action;
	/// As in struct sonde_heap_record.
	uint64_t address, size, interval;
};

/// `interval` is as in struct sonde_heap_lanes. Spawn the command next, and then call
/// sonde_heap_restore_environment().
SONDE_MUST_USE struct sonde_error *sonde_heap_feed_open(const char *command, uint64_t interval,
							struct sonde_notices notices,
							struct sonde_feed **ret);
/// Has the targets report their own mappings, for an engine that finds them only as it samples.
void sonde_heap_feed_ask_for_code(struct sonde_feed *base);
