// formats/capture/packer.h: packs rows into sections, and sections into chunks of bounded size.
#pragma once
#include "formats/capture/layout.h"
#include "io/output.h"

struct capture_packer {
	/// Chunks go to `output`, or to `fd` if that is NULL.
	struct sonde_output *output;
	int fd;
	/// The first errno, or 0. Nothing is written after it.
	int failure;
	/// Of the header and the whole chunks.
	uint64_t size;

	/// The open section. A row adds its items to `columns`.
	struct sonde_buffer columns[CAPTURE_MAX_COLUMNS];
	/// The last item of each column, where it is coded as a difference.
	uint64_t previous[CAPTURE_MAX_COLUMNS];
	enum capture_section_kind section;
	size_t column_count, row_count;

	/// The open chunk, compressed.
	struct sonde_buffer chunk;
	size_t unpacked_size;
	struct ZSTD_CCtx_s *zstd;
};

/// Writes the file's header. Set `output` or `fd` first.
void sonde_packer_init(struct capture_packer *packer);
void sonde_packer_deinit(struct capture_packer *packer);

void sonde_packer_begin_section(struct capture_packer *packer, enum capture_section_kind kind,
				size_t column_count);
/// Adds the section to the chunk unless it has no rows. A further row begins another like it.
void sonde_packer_end_section(struct capture_packer *packer);
/// Ends a row, and with it the section and a data chunk if they have grown large.
void sonde_packer_end_row(struct capture_packer *packer);
/// Writes the chunk, unless it is an empty data chunk.
void sonde_packer_end_chunk(struct capture_packer *packer, enum capture_chunk_kind kind);

static inline void sonde_packer_add(struct capture_packer *packer, size_t column, uint64_t value)
{
	sonde_buffer_add_varint(&packer->columns[column], value);
}

static inline void sonde_packer_add_delta(struct capture_packer *packer, size_t column,
					  uint64_t value)
{
	sonde_packer_add(packer, column, sonde_zigzag((int64_t)(value - packer->previous[column])));
	packer->previous[column] = value;
}

/// Adds all the profile's samples, markers and counter points.
void sonde_packer_add_events(struct capture_packer *packer, const struct sonde_profile *profile);
