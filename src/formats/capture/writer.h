// formats/capture/writer.h: writes a capture while its profile is still growing.
#pragma once
#include "base/error.h"
#include "profile/profile.h"

struct sonde_capture_writer;

/// `fd` is an empty file or a pipe, and stays the caller's.
struct sonde_capture_writer *sonde_capture_writer_create(int fd);
void sonde_capture_writer_destroy(struct sonde_capture_writer *writer);
SONDE_DEFINE_AUTO(sonde_capture_writer)

/// Appends what is new or changed in the profile since the last flush, and all its samples,
/// markers and counter points, which the caller then drops with sonde_profile_forget_events().
/// The last flush marks the capture as complete. After an error, such as a full disk, the file
/// holds every earlier flush and the writer must not be used again.
SONDE_MUST_USE struct sonde_error *sonde_capture_writer_flush(struct sonde_capture_writer *writer,
							      const struct sonde_profile *profile,
							      bool is_last);

/// The processes and threads that carry on in a new segment. Item i is the id in the old profile
/// of what has id i + 1 in the new one.
struct sonde_capture_survivors {
	const uint32_t *processes, *threads;
	size_t process_count, thread_count;
};

/// After a flush, starts fresh tables: later flushes are given a new profile, and the old one can
/// be freed. Readers join the two, and add up their losses. Errors are as for a flush.
SONDE_MUST_USE struct sonde_error *
sonde_capture_writer_start_segment(struct sonde_capture_writer *writer,
				   struct sonde_capture_survivors survivors);
/// The bytes written so far.
uint64_t sonde_capture_writer_size(const struct sonde_capture_writer *writer);
