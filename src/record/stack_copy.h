// record/stack_copy.h: copies the whole stack of a thread that stands still. All zeros is a copier
// that knows no process yet.
#pragma once
#include "base/map.h"
#include "record/event.h"

struct sonde_stack_area {
	uint64_t start_avma, end_avma;
	/// It holds one stack and no heap, so all of it above the stack pointer is worth copying.
	bool is_only_stack;
};

struct sonde_stack_copier {
	/// The readable mappings of one process, in order.
	SONDE_VECTOR(struct sonde_stack_area) areas;
	int32_t pid;
	/// From a tid to one more than a position in `known`.
	struct sonde_map positions;
	SONDE_VECTOR(struct sonde_stack_area) known;
	SONDE_VECTOR(uint32_t) free_positions;
};

/// Appends `sample` with one block: its thread's stack, from the stack pointer of its registers up.
/// It may be empty, if the memory cannot be read. The event is valid until the buffer grows.
struct sonde_sample_event *sonde_stack_copy(struct sonde_stack_copier *copier,
					    const struct sonde_sample_event *sample,
					    struct sonde_buffer *events);
/// After the thread has ended, or run another program.
void sonde_stack_copier_forget(struct sonde_stack_copier *copier, int32_t tid);
void sonde_stack_copier_deinit(struct sonde_stack_copier *copier);
