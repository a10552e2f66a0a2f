// record/perf/ring.h: one CPU's ring buffer. It belongs to an idle event on sonde itself, so that
// it outlives any of the targets' threads, whose events are pointed at it.
#pragma once
#include "base/macros.h"
#include <linux/perf_event.h>

struct sonde_ring {
	int fd;
	/// NULL if it is not open.
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	/// The unread records, as positions that only grow.
	uint64_t tail, head;
};

/// `size` is a power of two, and at least a page. Returns 0 or an errno value.
int sonde_ring_open(int cpu, size_t size, struct sonde_ring *ret);
void sonde_ring_close(struct sonde_ring *ring);

/// Notes how far the kernel has written.
void sonde_ring_refresh(struct sonde_ring *ring);
/// The header of the record at `tail`. False if there is none.
bool sonde_ring_peek(const struct sonde_ring *ring, struct perf_event_header *ret);
/// Copies from `offset` bytes into that record, around the ring's end if need be.
void sonde_ring_copy(const struct sonde_ring *ring, size_t offset, void *to, size_t size);
/// Gives the record's room back to the kernel.
void sonde_ring_consume(struct sonde_ring *ring, const struct perf_event_header *header);
