// record/perf/accounts.h: what became of the samples, beside what the kernel counted.
#pragma once
#include "record/perf/watch.h"

/// All zeros is an empty account.
struct sonde_perf_accounts {
	/// For each trigger. It includes those that were dropped afterwards.
	int64_t taken[SONDE_PERF_MAX_SAMPLERS];
	int64_t ring_losses, queue_losses, lost_records, lost_switches, started_threads,
		ended_threads;
	bool was_throttled;
};

/// Appends the events for losses and totals, as count_losses() in struct sonde_engine_type.
void sonde_perf_settle(const struct sonde_perf_accounts *accounts,
		       const struct sonde_perf_watch *watch, bool is_last,
		       struct sonde_buffer *events);
/// The count that a counter which had to take turns with others would have reached alone.
struct sonde_total sonde_perf_scale(struct sonde_perf_reading reading);
