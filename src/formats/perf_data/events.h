// formats/perf_data/events.h: the events of a recording, and the layout that they give its records.
// The numbers are those of the kernel's perf_event.h and of perf's own file format.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "unwind/tasks.h"

enum sonde_perf_record_type {
	SONDE_PERF_MMAP = 1,
	SONDE_PERF_LOST = 2,
	SONDE_PERF_COMM = 3,
	SONDE_PERF_EXIT = 4,
	SONDE_PERF_FORK = 7,
	SONDE_PERF_SAMPLE = 9,
	SONDE_PERF_MMAP2 = 10,
	SONDE_PERF_LOST_SAMPLES = 13,
	SONDE_PERF_LAST_KERNEL_TYPE = 21,
	SONDE_PERF_ATTRIBUTES = 64,
	SONDE_PERF_TRACING_DATA = 66,
	SONDE_PERF_BUILD_ID = 67,
	SONDE_PERF_FINISHED_ROUND = 68,
	SONDE_PERF_AUXTRACE = 71,
	SONDE_PERF_EVENT_UPDATE = 78,
	SONDE_PERF_FEATURE = 80,
	SONDE_PERF_COMPRESSED = 81,
	SONDE_PERF_COMPRESSED2 = 83,
	SONDE_PERF_LAST_TOOL_TYPE = 84,
};

enum { SONDE_PERF_MAX_EVENTS = 4096, SONDE_PERF_MODE_MASK = 7 };

/// `size` includes these eight bytes.
struct sonde_perf_record {
	uint32_t type;
	uint16_t misc, size;
} __attribute__((packed));

static inline struct sonde_cursor sonde_perf_record_body(const struct sonde_perf_record *record)
{
	return sonde_cursor_over(record + 1, record->size - sizeof *record);
}

struct sonde_perf_event {
	char *name;
	uint64_t sample_type, read_format, branch_type, register_mask;
	/// 0 if it varies.
	uint64_t period;
	bool has_trailers, marks_execs;
	/// Set by whoever stores its samples.
	bool has_metric;
	int metric;
};

/// All zeros is an empty list.
struct sonde_perf_events {
	SONDE_VECTOR(struct sonde_perf_event) list;
	/// To positions in the list, plus 1.
	struct sonde_map by_id;
};

/// The cursors point into the record. Those of absent parts have failed.
struct sonde_perf_sample {
	uint64_t ip, period;
	int64_t time_ns;
	struct sonde_task_id task;
	int32_t cpu;
	bool has_ip, has_64_bit_registers, is_stack_capped;
	struct sonde_cursor chain, registers, stack;
};

/// Takes a perf_event_attr of any size, and the ids of its counters.
SONDE_MUST_USE struct sonde_error *sonde_perf_events_add(struct sonde_perf_events *events,
							 struct sonde_cursor attributes,
							 struct sonde_cursor ids);
/// NULL if no event has the id.
struct sonde_perf_event *sonde_perf_events_with_id(const struct sonde_perf_events *events,
						   uint64_t id);
/// The event that one of the kernel's records belongs to, or NULL.
struct sonde_perf_event *sonde_perf_events_find(const struct sonde_perf_events *events,
						const struct sonde_perf_record *record);
void sonde_perf_events_deinit(struct sonde_perf_events *events);

void sonde_perf_event_rename(struct sonde_perf_event *event, const char *name);
/// 0 if the record has no time.
int64_t sonde_perf_record_time(const struct sonde_perf_event *event,
			       const struct sonde_perf_record *record);
/// False if the record is too short for what its event promises.
bool sonde_perf_parse_sample(const struct sonde_perf_event *event,
			     const struct sonde_perf_record *record, struct sonde_perf_sample *ret);
