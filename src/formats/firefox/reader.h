// formats/firefox/reader.h: what the parts that turn a parsed file into a profile share.
#pragma once
#include "formats/firefox/document.h"

struct firefox_reader {
	struct sonde_profile *profile;
	struct firefox_document *document;
	/// What to add to the document's times, since each process counts from its own start.
	int64_t shift_ns;
	/// In a cut file, what refers to the missing part is unknown rather than wrong.
	bool is_cut;
	/// The first fault. Reading goes on with placeholders until someone looks.
	struct sonde_error *error;
};

/// One set of stack, frame and function tables, and what has been made of their rows.
struct firefox_stacks {
	struct firefox_reader *reader;
	const struct firefox_part *tables;
	/// Where the strings, the sources and the libraries are, which depends on the version.
	const struct firefox_part *strings, *sources;
	const struct firefox_libs *libs;
	/// The profile's stack by row.
	SONDE_VECTOR(uint32_t) of_row;
	/// For rows of Gecko addresses: the stack that ends there instead of making a call.
	SONDE_VECTOR(uint32_t) of_leaf_row;
};

/// A frame by itself, before its place in a stack is known.
struct firefox_frame {
	struct sonde_frame frame;
	uint64_t address;
	/// Without a category of its own it has its caller's, if that has one.
	bool has_category;
	bool is_inlined;
	/// Gecko's addresses are return addresses, unless they are the leaf.
	bool is_raw_address;
};

void sonde_firefox_missing(struct firefox_reader *reader, const char *what, int64_t index);
/// These two take FIREFOX_NULL for none.
uint32_t sonde_firefox_string(const struct firefox_stacks *stacks, int64_t index);
uint32_t sonde_firefox_category(const struct firefox_reader *reader, int64_t index);

/// An item for each row of the frame table. The caller frees them.
struct firefox_frame *sonde_firefox_read_frames(const struct firefox_stacks *stacks, size_t *count);
void sonde_firefox_read_stacks(struct firefox_stacks *stacks);
void sonde_firefox_read_markers(const struct firefox_stacks *stacks, struct firefox_part *part,
				uint32_t thread);

static inline uint32_t firefox_stack(const struct firefox_stacks *stacks, int64_t row)
{
	if (SONDE_LIKELY((uint64_t)row < stacks->of_row.count))
		return (stacks->of_leaf_row.count ? stacks->of_leaf_row.items[row] : 0)
			       ?: stacks->of_row.items[row];
	if (row != FIREFOX_NULL)
		sonde_firefox_missing(stacks->reader, "stack", row);
	return 0;
}

static inline int64_t firefox_shifted(const struct firefox_reader *reader, int64_t time_ns)
{
	return time_ns == FIREFOX_NULL ? SONDE_NO_TIME
				       : sonde_saturating_add(time_ns, reader->shift_ns);
}
