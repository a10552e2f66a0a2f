// formats/perf_script/frames.h: turns the frame lines of each sample into a stack. A line that was
// seen before is not parsed again.
#pragma once
#include "formats/perf_script/lines.h"
#include "profile/samples.h"

struct sonde_script_entry {
	struct sonde_string text;
	uint64_t address;
	/// `symbol` and `file` are strings.
	uint32_t symbol, module, file, line;
	/// As a frame of its own; 0 until it is needed.
	uint32_t location;
	bool is_inlined, is_unknown;
};

/// Set `profile`, and leave the rest zero.
struct sonde_script_frames {
	struct sonde_profile *profile;
	/// Entry ids count from 1.
	SONDE_VECTOR(struct sonde_script_entry) entries;
	struct sonde_arena texts;
	struct sonde_map by_hash, with_source, inlined_locations;
	/// The entries of the sample being read, innermost first.
	SONDE_VECTOR(uint32_t) pending;
};

/// Each adds a frame to the sample. False if the line was not seen before, or is no frame.
bool sonde_script_frames_add_known(struct sonde_script_frames *frames, struct sonde_string line);
bool sonde_script_frames_add(struct sonde_script_frames *frames, struct sonde_string line);
/// Gives the last frame, which must exist, its source line.
void sonde_script_frames_add_source(struct sonde_script_frames *frames, struct sonde_string line);
/// Sets the sample's stack, unwind error and CPU mode, and starts afresh.
void sonde_script_frames_take(struct sonde_script_frames *frames, struct sonde_sample *sample);
void sonde_script_frames_deinit(struct sonde_script_frames *frames);
