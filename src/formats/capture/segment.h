// formats/capture/segment.h: the reader's state, which turns a segment's ids into the profile's.
// Every row is checked before it is added, so the profile is valid wherever reading stops.
#pragma once
#include "base/cursor.h"
#include "formats/capture/layout.h"

struct capture_section {
	uint64_t kind, row_count;
	/// Those that the section lacks are empty.
	uint64_t column_count;
	struct sonde_cursor columns[CAPTURE_MAX_COLUMNS];
	uint64_t previous[CAPTURE_MAX_COLUMNS];
};

struct capture_ids {
	uint32_t *items;
	size_t count, capacity;
};

struct capture_segment {
	struct sonde_profile *profile;
	/// For each table but stacks: the profile's id for each of the segment's.
	struct capture_ids ids[SECTION_KIND_COUNT];
	/// Stacks are many, and are only appended: this is what to add to an id other than 0.
	uint32_t stack_base;
	/// By the segment's location, and in its ids.
	SONDE_VECTOR(struct capture_callees) callees;
	/// What to subtract from the profile's id of a location to get the segment's.
	uint32_t location_base;
	/// The segment's part of each of its losses.
	SONDE_VECTOR(int64_t) loss_amounts;
	/// The counters that earlier segments had.
	size_t earlier_counter_count;
};

void sonde_segment_init(struct capture_segment *segment, struct sonde_profile *profile);
void sonde_segment_deinit(struct capture_segment *segment);

/// Each returns false at the first row that is malformed or refers to what does not exist.
bool sonde_segment_read_strings(struct capture_segment *segment, struct capture_section *section);
bool sonde_segment_read_table(struct capture_segment *segment, struct capture_section *section);
bool sonde_segment_read_stacks(struct capture_segment *segment, struct capture_section *section);
bool sonde_segment_read_samples(struct capture_segment *segment, struct capture_section *section);
bool sonde_segment_read_markers(struct capture_segment *segment, struct capture_section *section);
bool sonde_segment_read_points(struct capture_segment *segment, struct capture_section *section);

static inline uint64_t capture_next(struct capture_section *section, size_t column)
{
	struct sonde_cursor *in = &section->columns[column];
	if (SONDE_LIKELY(in->at < in->end && *in->at < 0x80))
		return *in->at++;
	return sonde_cursor_varint(in);
}

static inline uint64_t capture_next_delta(struct capture_section *section, size_t column)
{
	return section->previous[column] += (uint64_t)sonde_unzigzag(capture_next(section, column));
}

static inline bool capture_has_overrun(const struct capture_section *section)
{
	bool has_overrun = false;
	for (size_t i = 0; i < CAPTURE_MAX_COLUMNS; i++)
		has_overrun |= section->columns[i].failed;
	return has_overrun;
}

static inline bool capture_resolve(const struct capture_segment *segment,
				   enum capture_section_kind table, uint64_t id, uint32_t *ret)
{
	if (id >= segment->ids[table].count)
		return false;
	*ret = segment->ids[table].items[id];
	return true;
}

static inline bool capture_resolve_stack(const struct capture_segment *segment, uint64_t id,
					 uint32_t *ret)
{
	*ret = id ? segment->stack_base + (uint32_t)id : 0;
	return id < segment->profile->stacks.count - segment->stack_base;
}
