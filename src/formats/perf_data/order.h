// formats/perf_data/order.h: puts records in time order. perf empties each CPU's buffer in turn, so
// a record is safe to apply once a whole round has passed since a later one was seen.
#pragma once
#include "formats/perf_data/machine.h"

/// With more than this waiting, the older half is applied whether a round has ended or not.
enum { SONDE_PERF_MAX_WAITING_BYTES = 256 << 20 };

struct sonde_perf_waiting {
	int64_t time_ns;
	const struct sonde_perf_record *record;
	bool is_copy;
};

struct sonde_perf_queue {
	struct sonde_perf_waiting *items;
	size_t count, capacity;
};

/// Set `machine`, and leave the rest zero.
struct sonde_perf_order {
	struct sonde_perf_machine *machine;
	struct sonde_perf_queue waiting, spare;
	size_t waiting_bytes;
	int64_t latest_ns, safe_ns;
	/// Records that the machine found damaged.
	uint64_t damaged;
};

/// The record is copied unless it `is_lasting`, as long as the order.
void sonde_perf_order_add(struct sonde_perf_order *order, const struct sonde_perf_record *record,
			  bool is_lasting);
void sonde_perf_order_end_round(struct sonde_perf_order *order);
/// Applies all that is waiting.
void sonde_perf_order_finish(struct sonde_perf_order *order);
void sonde_perf_order_deinit(struct sonde_perf_order *order);
