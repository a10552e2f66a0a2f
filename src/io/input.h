// io/input.h: a window that moves over the content of a file, a pipe or memory. Memory use
// follows the largest peek, not the size of the input.
//
// The content is what remains when gzip and zstd are unpacked and UTF-16 is turned into UTF-8,
// without a byte order mark; offsets count in it. A failure looks like the end of the content, so
// readers check nothing: whoever opened the input asks sonde_input_take_error() afterwards.
#pragma once
#include "base/cursor.h"
#include "base/strings.h"
#include "io/progress.h"

enum {
	/// This many zeros can be read after the end of the window, for vector loads.
	SONDE_INPUT_PADDING = 64,
	/// Content is refused once it is beyond the allowance and this many times its packed size.
	SONDE_INPUT_MAX_RATIO = 500,
	SONDE_INPUT_ALLOWANCE = 256 << 20,
};

struct sonde_input {
	/// The window. Readers consume bytes by moving `at` towards `end`.
	const uint8_t *at, *end;
	/// The position of `end` in the content.
	uint64_t end_offset;
	struct sonde_progress progress;
	/// When a regular file was last written; 0 for anything else.
	int64_t modified_unix_ns;

	// The rest is private.
	uint8_t *storage;
	size_t capacity;
	void *mapping;
	size_t mapping_size;
	struct sonde_source *source;
	struct sonde_origin *origin;
	bool has_ended;
};

/// "-" is standard input. Errors give the cause; the caller adds the path.
SONDE_MUST_USE struct sonde_error *sonde_input_open(const char *path, struct sonde_input **ret);
/// The bytes must outlive the input.
struct sonde_input *sonde_input_from_memory(const void *bytes, size_t size);
void sonde_input_destroy(struct sonde_input *input);
SONDE_DEFINE_AUTO(sonde_input)

static inline size_t sonde_input_left(const struct sonde_input *input)
{
	return (size_t)(input->end - input->at);
}

static inline uint64_t sonde_input_offset(const struct sonde_input *input)
{
	return input->end_offset - sonde_input_left(input);
}

bool sonde_input_refill(struct sonde_input *input, size_t size);

/// Makes the window hold at least `size` bytes, or all that is left and returns false. Pointers
/// into the window become invalid. Memory grows only as bytes arrive, so `size` may be untrusted.
static inline bool sonde_input_fill(struct sonde_input *input, size_t size)
{
	return SONDE_LIKELY(sonde_input_left(input) >= size) || sonde_input_refill(input, size);
}

/// Fills the window and returns all of it. Nothing is consumed.
static inline struct sonde_cursor sonde_input_peek(struct sonde_input *input, size_t size)
{
	sonde_input_fill(input, size);
	return (struct sonde_cursor){ input->at, input->end, input->end_offset, false };
}

/// `size` is at most what the window holds.
static inline void sonde_input_consume(struct sonde_input *input, size_t size)
{
	input->at += size;
}

/// Consumes bytes without holding them. False if the content ends first.
bool sonde_input_skip(struct sonde_input *input, uint64_t size);

struct sonde_line {
	/// Without its LF or CRLF, and with no NUL after it. Valid until the window is filled.
	const char *text;
	size_t size;
	/// False for a last line that may have been cut.
	bool has_newline;
};

/// Consumes a line of any length. False at the end of the content.
bool sonde_input_line(struct sonde_input *input, struct sonde_line *ret);

/// Widens the window to all that is left, for formats that must seek. A plain file is mapped;
/// other content is mapped from a temporary file if it is large. Valid as long as the input.
struct sonde_cursor sonde_input_whole(struct sonde_input *input);
/// For a whole input: shows progress, and gives back the memory of what has been consumed. Those
/// bytes stay readable.
void sonde_input_release(struct sonde_input *input);

/// Once the end is reached: why a compressed stream ended early, as a phrase for a warning, or
/// NULL. All that precedes the damage was delivered.
const char *sonde_input_damage(const struct sonde_input *input);
/// Once the end is reached: the read error or the limit that caused it, or NULL.
SONDE_MUST_USE struct sonde_error *sonde_input_take_error(struct sonde_input *input);
