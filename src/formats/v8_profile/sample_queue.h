// formats/v8_profile/sample_queue.h: adds one thread's samples to a profile. Each lasts until the
// next. V8 reports some a little out of order, so the last few are held back.
#pragma once
#include "formats/v8_profile/forest.h"
#include "profile/samples.h"

enum { SONDE_V8_QUEUE_SIZE = 16, SONDE_V8_INTERVALS = 255 };

/// What the queues of one file share. Start with sonde_v8_sink_of().
struct sonde_v8_sink {
	struct sonde_profile *profile;
	struct sonde_sample sample;
	uint32_t absent_node_cause;
	uint64_t untimed_count;
	/// The first durations, whose median is the profile's interval.
	int64_t intervals[SONDE_V8_INTERVALS];
	size_t interval_count;
};

struct sonde_v8_tick {
	int64_t time_ns;
	uint32_t place, count;
};

/// Set `thread`, and leave the rest zero.
struct sonde_v8_queue {
	uint32_t thread;
	size_t count;
	struct sonde_v8_tick ticks[SONDE_V8_QUEUE_SIZE];
};

/// The profile must have no metrics yet.
struct sonde_v8_sink sonde_v8_sink_of(struct sonde_profile *profile);
/// Sets the interval, and says how many samples had no time.
void sonde_v8_sink_finish(struct sonde_v8_sink *sink, struct sonde_notices notices);

/// `count` is at most SONDE_RUN_SIZE.
/// A tick that is earlier than all that are held takes the time of the first of them.
void sonde_v8_queue_add(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue,
			const struct sonde_v8_tick *ticks, size_t count);
/// The last sample lasts until `end_ns`, which may be SONDE_NO_TIME.
void sonde_v8_queue_finish(struct sonde_v8_sink *sink, struct sonde_v8_queue *queue,
			   int64_t end_ns);
