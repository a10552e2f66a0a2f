// formats/perf_data/binaries.h: finds the bytes behind a recorded mapping. The recording may be old
// or from elsewhere, so nothing is used unless it is shown to be what was mapped.
#pragma once
#include "unwind/binary.h"

struct sonde_perf_mapping {
	uint64_t start_avma, size, file_offset;
	/// 0 if unknown.
	uint64_t inode, device;
	int64_t time_ns;
	/// `build_id` may be "".
	const char *path, *build_id;
};

/// All zeros is an empty set.
struct sonde_perf_binaries {
	/// Where it was recorded, or NULL. Not owned.
	const char *host, *release, *arch;
	/// When the recording was last written, or 0 if that is unknown.
	int64_t written_unix_ns;
	struct sonde_debug_search search;
	/// Paths, and keys of mappings.
	struct sonde_strings keys;
	/// From a path to its build id, both in `keys`.
	struct sonde_map build_ids;
	SONDE_VECTOR(struct sonde_binary *) by_key;
};

/// Takes the build id that the recording lists for a path.
void sonde_perf_binaries_expect(struct sonde_perf_binaries *binaries, const char *path,
				const char *build_id);
/// Never NULL: a file that cannot be used gives a binary that says why. It lasts as long as the
/// set.
struct sonde_binary *sonde_perf_binaries_find(struct sonde_perf_binaries *binaries,
					      struct sonde_perf_mapping mapping);
/// The same for the kernel and its modules. `*ret_bias` is as in struct sonde_mapping.
struct sonde_binary *sonde_perf_binaries_find_kernel(struct sonde_perf_binaries *binaries,
						     struct sonde_perf_mapping mapping,
						     uint64_t *ret_bias);
void sonde_perf_binaries_deinit(struct sonde_perf_binaries *binaries);
