// formats/perf_data/machine.h: the recorded machine, which is replayed record by record.
#pragma once
#include "formats/perf_data/binaries.h"
#include "formats/perf_data/events.h"
#include "formats/perf_data/metrics.h"
#include "unwind/stacks.h"

struct sonde_perf_machine {
	struct sonde_profile *profile;
	struct sonde_perf_events events;
	struct sonde_perf_binaries binaries;
	struct sonde_perf_metrics metrics;
	struct sonde_tasks tasks;
	struct sonde_address_space kernel;
	/// For addresses that nothing maps.
	struct sonde_binary *unknown_user, *unknown_kernel;
	struct sonde_stacks stacks;
	struct sonde_walked_frames frames;
	struct sonde_sample sample;
	/// The kernel reports losses as they happen, and perf may report their sum again.
	int64_t lost_records, lost_samples;
};

void sonde_perf_machine_init(struct sonde_perf_machine *machine, struct sonde_profile *profile);
/// Takes the kernel's records, in time order. False if the record is damaged.
bool sonde_perf_machine_apply(struct sonde_perf_machine *machine,
			      const struct sonde_perf_record *record, int64_t time_ns);
void sonde_perf_machine_finish(struct sonde_perf_machine *machine, struct sonde_notices notices);
void sonde_perf_machine_deinit(struct sonde_perf_machine *machine);

/// Fills `machine->frames`. Returns why the stack is cut, or NULL.
const char *sonde_perf_find_frames(struct sonde_perf_machine *machine,
				   const struct sonde_perf_event *event,
				   const struct sonde_perf_sample *sample, uint32_t thread,
				   enum sonde_cpu_mode mode);

/// Takes one of the sections that describe the recording. A damaged one is ignored.
void sonde_perf_read_feature(struct sonde_perf_machine *machine, uint64_t feature,
			     struct sonde_cursor in);
void sonde_perf_read_build_id(struct sonde_perf_machine *machine,
			      const struct sonde_perf_record *record);
