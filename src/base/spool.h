// base/spool.h: append-only records that are read back in order. Spools share a store, which
// moves full blocks to a nameless temporary file once it holds more than its budget, so that
// memory stays flat however many records there are. If no such file can be written, the blocks
// stay in memory.
#pragma once
#include "base/buffer.h"

/// All zeros is an empty store with the default budget.
struct sonde_spool_store {
	size_t budget, resident;
	uint64_t file_size;
	int fd;
	bool has_file, cannot_spill;
};

struct sonde_spool_block {
	/// NULL if the block is in the file.
	uint8_t *data;
	uint64_t file_offset;
	size_t size;
};

/// All zeros is an empty spool.
struct sonde_spool {
	SONDE_VECTOR(struct sonde_spool_block) blocks;
	/// Records are added here, each followed by sonde_spool_end_record().
	struct sonde_buffer tail;
};

enum {
	SONDE_SPOOL_BLOCK_SIZE = 32 * 1024,
	/// This many bytes can be read after a full block. For the tail, the writer reserves them.
	SONDE_SPOOL_PADDING = 8,
};

void sonde_spool_seal_block(struct sonde_spool *spool, struct sonde_spool_store *store);

static inline void sonde_spool_end_record(struct sonde_spool *spool,
					  struct sonde_spool_store *store)
{
	if (SONDE_UNLIKELY(spool->tail.size >= SONDE_SPOOL_BLOCK_SIZE))
		sonde_spool_seal_block(spool, store);
}

/// Leaves the spool empty and frees its memory.
void sonde_spool_clear(struct sonde_spool *spool, struct sonde_spool_store *store);
void sonde_spool_store_deinit(struct sonde_spool_store *store);

/// Set `spool` and `store`, and leave the rest zero. The spool must not change while it is read.
struct sonde_spool_reader {
	const struct sonde_spool *spool;
	const struct sonde_spool_store *store;
	const uint8_t *at, *end;
	size_t next_block;
	struct sonde_buffer loaded;
};

bool sonde_spool_reader_load(struct sonde_spool_reader *reader);

/// Whether a record starts at `reader->at`. The caller moves `at` past it.
static inline bool sonde_spool_reader_has_record(struct sonde_spool_reader *reader)
{
	return SONDE_LIKELY(reader->at != reader->end) || sonde_spool_reader_load(reader);
}

void sonde_spool_reader_deinit(struct sonde_spool_reader *reader);
