// record/perf/records.h: turns the records of our two kinds of perf event into events.
#pragma once
#include "base/cursor.h"
#include "record/event.h"
#include "record/perf/attributes.h"
#include "record/perf/ring.h"

/// How every sample record starts.
struct sonde_perf_sample_head {
	struct perf_event_header header;
	struct sonde_task_id task;
	int64_t time_ns;
	uint64_t event_id;
};

/// For the sample at the ring's tail. Only the stack bytes that the kernel filled are touched.
void sonde_perf_add_sample(const struct sonde_perf_attributes *attributes, uint32_t trigger,
			   const struct sonde_ring *ring, const struct sonde_perf_sample_head *head,
			   int cpu, struct sonde_buffer *events);
/// For a tracker's record. `body` follows the header. Returns the event, or NULL if it gives none.
const struct sonde_event *sonde_perf_add_tracked(const struct perf_event_header *header,
						 struct sonde_cursor body,
						 struct sonde_buffer *events);
