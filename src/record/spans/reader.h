// record/spans/reader.h: turns what is new in a span buffer into events. Each block is copied
// before it is looked at, and the copy is used only if the block was not taken again meanwhile.
#pragma once
#include "record/event.h"
#include "record/spans/file.h"
#include "record/spans/tsc.h"

enum sonde_span_loss {
	SONDE_SPAN_LOSS_OVERRUN,
	SONDE_SPAN_LOSS_NO_BLOCK,
	SONDE_SPAN_LOSS_DAMAGE,
	SONDE_SPAN_LOSS_COUNT,
};

/// What one drain of all buffers shares.
struct sonde_span_drain {
	struct sonde_buffer *events;
	size_t limit;
	const struct sonde_tsc *tsc;
	/// What began before `since_ns` is dropped.
	int64_t since_ns, now_ns;
	/// SONDE_SPAN_LOSS_COUNT totals, which grow.
	int64_t *losses;
};

/// Set `file`, and leave the rest zero.
struct sonde_span_reader {
	struct sonde_span_file file;
	/// 0 before the first.
	int64_t drained_ns;
	uint32_t dropped_count;
	bool has_lost_writer;
	/// How far each block has been read.
	struct sonde_span_place {
		uint32_t turn, count;
		uint16_t offset;
		/// `count` is from before the recording, and says nothing of losses.
		bool is_stale;
		/// It has waited one drain for its thread to be announced.
		bool has_waited;
	} places[SONDE_SPAN_BLOCK_COUNT];
};

void sonde_span_reader_drain(struct sonde_span_reader *reader,
			     const struct sonde_span_drain *drain);
