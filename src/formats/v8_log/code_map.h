// formats/v8_log/code_map.h: where V8's code is, at one line of the log. All zeros is an empty map.
#pragma once
#include "base/vector.h"

struct sonde_v8_code {
	uint64_t start, end;
	uint32_t location;
	bool is_javascript;
};

struct sonde_v8_code_block {
	/// Where its first code starts; 0 for the first block, which alone may be empty.
	uint64_t start;
	SONDE_VECTOR(struct sonde_v8_code) codes;
};

struct sonde_v8_code_map {
	/// By address, and kept short, so that a change moves little.
	SONDE_VECTOR(struct sonde_v8_code_block) blocks;
	/// Grows whenever code leaves an address.
	uint64_t removals;
};

/// The new code removes all that it overlaps.
void sonde_v8_code_map_add(struct sonde_v8_code_map *map, struct sonde_v8_code code);
/// False if no code starts there.
bool sonde_v8_code_map_remove(struct sonde_v8_code_map *map, uint64_t start,
			      struct sonde_v8_code *ret);
/// NULL if no code is there. Valid until the map changes.
const struct sonde_v8_code *sonde_v8_code_map_find(const struct sonde_v8_code_map *map,
						   uint64_t address);
void sonde_v8_code_map_deinit(struct sonde_v8_code_map *map);
