// span_buffer.h: the memory through which libsonde in a process speaks to recorders.
//
// Each process has a sealed memfd. Its threads take blocks in turn, fill them with records, and
// never wait: the oldest block is used again whether or not it was read. So any number of recorders
// can read at once, and each works out for itself what it missed.
//
// Programs keep the library that they were linked with. A change here needs a new version, and
// recorders must go on reading the old ones.
#pragma once
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SONDE_SPAN_FILE_NAME "sonde-spans"
/// Tells a launched command the recorder's door, in hex.
#define SONDE_DOOR_VARIABLE "SONDE_RECORDER"

enum {
	SONDE_SPAN_VERSION = 1,
	SONDE_SPAN_BLOCK_COUNT = 4096,
	SONDE_SPAN_BLOCK_ROOM = 2032,
	SONDE_SPAN_MAX_NAME = 255,
	SONDE_SPAN_MAX_DATA = 1024,
};

/// The kernel drops a lock when its holder dies. These are the bytes of the file that each locks.
enum sonde_span_lock { SONDE_SPAN_LOCK_READER, SONDE_SPAN_LOCK_WRITER };

enum sonde_span_state {
	SONDE_SPAN_OFF,
	/// A new process keeps its first few records, in case a recorder is about to notice it.
	SONDE_SPAN_TENTATIVE,
	SONDE_SPAN_ON,
};

enum sonde_span_clock { SONDE_SPAN_CLOCK_MONOTONIC, SONDE_SPAN_CLOCK_TSC };

/// The first five are those of sonde.h.
enum sonde_span_kind {
	SONDE_SPAN_KIND_SPAN = 1,
	SONDE_SPAN_KIND_ITERATION,
	SONDE_SPAN_KIND_MARK,
	SONDE_SPAN_KIND_COUNTER_SET,
	SONDE_SPAN_KIND_COUNTER_ADD,
	/// It is repeated in each block, and so is left out of the counts.
	SONDE_SPAN_KIND_THREAD_NAME,
};

/// The name and the data follow, without NULs, padded to a multiple of 8.
struct sonde_span_record {
	uint8_t kind, name_size;
	uint16_t data_size;
	uint32_t color;
	uint64_t ticks, start_ticks;
	union {
		uint64_t operations;
		double value;
	};
};

static inline size_t sonde_span_record_size(size_t name_size, size_t data_size)
{
	return sizeof(struct sonde_span_record) + ((name_size + data_size + 7) & ~(size_t)7);
}

/// A block's `fill` is its bytes in use, plus this for each record.
enum { SONDE_SPAN_FILL_RECORD = 1 << 16 };

struct sonde_span_block {
	/// In the process's own pid namespace.
	_Atomic uint32_t tid;
	/// The records that the block held in all its earlier uses. It wraps.
	_Atomic uint32_t earlier_count;
	_Atomic uint32_t fill;
	_Alignas(8) uint8_t records[SONDE_SPAN_BLOCK_ROOM];
};

/// A block's turn only rises. This is what is left when it is divided by SONDE_SPAN_TURN_CYCLE.
enum {
	SONDE_SPAN_TURN_FREE,
	SONDE_SPAN_TURN_CLEARING,
	SONDE_SPAN_TURN_OWNED,
	SONDE_SPAN_TURN_CYCLE = 4,
};

struct sonde_span_buffer {
	uint32_t version, clock;
	uint64_t birth_ticks;
	_Atomic uint32_t state;
	/// Recorders keep changing it. Only when it stands still is their lock looked at.
	_Atomic uint32_t heartbeat;
	/// The latest recorder's, for the children of this process.
	_Atomic uint64_t door;
	_Alignas(64) _Atomic uint32_t next_block;
	/// Records that found no block, or that a signal handler made in the middle of another.
	_Atomic uint32_t dropped_count;
	_Alignas(64) _Atomic uint32_t turns[SONDE_SPAN_BLOCK_COUNT];
	_Alignas(2048) struct sonde_span_block blocks[SONDE_SPAN_BLOCK_COUNT];
};

/// A process announces the file by mapping a page of it as code, which the kernel reports to
/// recorders with the thread's ids as they see them. Nothing is read there: the offset is the
/// message. It holds the descriptor and, from a thread's first record, its own idea of its tid.
enum { SONDE_SPAN_TID_SHIFT = 16, SONDE_SPAN_FD_SHIFT = 38 };

/// A door is a recorder's socket. A new process leaves its file there, and so need not live until
/// the recorder comes for it.
static inline socklen_t sonde_door_address(uint64_t door, struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int size = snprintf(ret->sun_path + 1, sizeof ret->sun_path - 1, "sonde-%llx",
			    (unsigned long long)door);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)size);
}
