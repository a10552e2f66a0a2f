// record/spans/file.h: one process's span buffer, mapped here. The process may write anything to it
// at any time, but cannot take the memory away.
#pragma once
#include "base/error.h"
#include "base/map.h"
#include "span_buffer.h"

struct sonde_span_file {
	struct sonde_span_buffer *buffer;
	int fd;
	uint64_t inode;
	int32_t pid;
	bool uses_tsc;
	/// It is in another pid namespace.
	bool has_inner_ids;
	/// From the tids in its blocks to ours.
	struct sonde_map tids;
	int64_t next_listing_ns;
};

/// Opens what `path` leads to, if that is a span buffer. If it is gone, the error is ENOENT.
SONDE_MUST_USE struct sonde_error *sonde_span_file_open(const char *path, int32_t pid,
							struct sonde_span_file *ret);
/// Keeps the process writing, and tells it where its children should call.
void sonde_span_file_beat(struct sonde_span_file *file, uint64_t door);
/// False once the process has ended, or has run another program.
bool sonde_span_file_has_writer(const struct sonde_span_file *file);
/// Our id for one of its threads, or 0 if that cannot be told.
int32_t sonde_span_file_tid(struct sonde_span_file *file, uint32_t inner_tid);
/// The process stops writing, unless another recorder is left.
void sonde_span_file_deinit(struct sonde_span_file *file);
