// unwind/walk.h: from a thread's registers and stack bytes to its frames.
// It never guesses: where the next frame cannot be shown to be right, the walk ends and says why.
#pragma once
#include "unwind/address_space.h"
#include "unwind/memory.h"

/// A thread's user-mode state at one instant.
struct sonde_snapshot {
	/// NULL if the CPU cannot be unwound; only `registers.pc` is then used.
	const struct sonde_arch *arch;
	struct sonde_registers registers;
	/// From the stack pointer up.
	struct sonde_memory stack;
	/// The copy ends because it was as large as it may be.
	bool is_stack_capped;
};

struct sonde_walked_frame {
	struct sonde_binary *binary;
	struct sonde_site *site;
};

/// Innermost first.
struct sonde_walked_frames {
	struct sonde_walked_frame *items;
	size_t count, capacity;
	/// Of the last walk that was whole: the bytes of stack that its frames take.
	uint64_t stack_size;
};

/// Appends the frames. Returns NULL if they reach the thread's outermost one, else a cause from
/// profile/causes.h.
const char *sonde_walk(const struct sonde_address_space *space,
		       const struct sonde_snapshot *snapshot, struct sonde_walked_frames *frames);
