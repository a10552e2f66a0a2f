// In the file an inlined call is a row of its own, and a frame may take its caller's category.
#include "formats/firefox/reader.h"
#include "formats/names.h"
#include "profile/builder.h"

/// The location that a frame last got, and what that depended on.
struct recent {
	uint32_t location, inlined_into, category;
};

struct builder {
	struct firefox_stacks *stacks;
	struct sonde_profile *profile;
	struct firefox_frame *frames;
	size_t frame_count;
	/// Two for each frame: as it is, and as a return address.
	struct recent *recent;
};

static int64_t parent_row(const struct firefox_stacks *stacks, size_t row)
{
	int64_t offset = firefox_cell(stacks->tables, STACK_PREFIX_OFFSET, row);
	int64_t parent = firefox_cell(stacks->tables, STACK_PREFIX, row);
	if (offset != FIREFOX_NULL)
		parent = offset == 0		  ? -1
			 : (uint64_t)offset > row ? INT64_MAX
						  : (int64_t)row - offset;
	if (SONDE_LIKELY(parent < (int64_t)row))
		return parent;
	if (!stacks->reader->error)
		stacks->reader->error =
			sonde_error_new("the prefix of stack %zu is not a stack before it", row);
	return -1;
}

static bool has_room_to_inline(struct builder *builder, uint32_t frame)
{
	size_t depth = 0;
	for (; frame; frame = builder->profile->frames.items[frame].inlined_into)
		depth++;
	struct firefox_reader *reader = builder->stacks->reader;
	if (depth >= SONDE_MAX_INLINE_DEPTH && !reader->error)
		reader->error = sonde_error_new("over %d calls are inlined at one address",
						SONDE_MAX_INLINE_DEPTH);
	return depth < SONDE_MAX_INLINE_DEPTH;
}

static uint32_t make_location(struct builder *builder, const struct firefox_frame *row,
			      struct recent context, bool is_return)
{
	struct sonde_profile *profile = builder->profile;
	struct sonde_frame frame = row->frame;
	uint64_t address = row->address - (is_return && row->address > 0);
	if (is_return) {
		uint32_t module = profile->functions.items[frame.function].module;
		uint32_t id = sonde_profile_unnamed_frame(profile, module, address);
		frame.function = profile->frames.items[id].function;
	}
	frame.category = context.category;
	if (has_room_to_inline(builder, context.inlined_into))
		frame.inlined_into = context.inlined_into;
	return sonde_profile_named_location(profile, sonde_profile_frame(profile, frame), address);
}

static inline uint32_t add_stack(struct builder *builder, uint32_t parent, size_t frame,
				 bool is_return)
{
	struct sonde_profile *profile = builder->profile;
	const struct firefox_frame *row = &builder->frames[frame];
	struct recent context = { .category = row->frame.category };
	if (parent && (row->is_inlined || !row->has_category)) {
		struct sonde_stack caller = profile->stacks.items[parent];
		uint32_t caller_frame = profile->names.items[caller.location];
		if (!row->has_category)
			context.category =
				profile->frames.items[caller_frame].category ?: context.category;
		if (row->is_inlined) {
			context.inlined_into = caller_frame;
			parent = caller.parent;
		}
	}
	struct recent *recent = &builder->recent[2 * frame + is_return];
	if (!recent->location || recent->inlined_into != context.inlined_into ||
	    recent->category != context.category) {
		context.location = make_location(builder, row, context, is_return);
		*recent = context;
	}
	return sonde_profile_add_stack(profile, parent, recent->location);
}

/// Whether each row has a row that it calls. The caller frees them.
static bool *find_callers(const struct firefox_stacks *stacks, size_t count)
{
	bool *is_caller = sonde_alloc(count, sizeof *is_caller);
	for (size_t row = 0; row < count; row++) {
		int64_t parent = parent_row(stacks, row);
		if (parent >= 0)
			is_caller[parent] = true;
	}
	return is_caller;
}

void sonde_firefox_read_stacks(struct firefox_stacks *stacks)
{
	struct builder builder = { stacks, stacks->reader->profile };
	const struct sonde_integers *frames = &stacks->tables->columns[STACK_FRAME];
	builder.frames = sonde_firefox_read_frames(stacks, &builder.frame_count);
	builder.recent = sonde_alloc(builder.frame_count, 2 * sizeof *builder.recent);
	bool is_gecko = stacks->tables->columns[FRAME_LOCATION].count > 0;
	SONDE_AUTO_FREE bool *is_caller = is_gecko ? find_callers(stacks, frames->count) : NULL;
	sonde_vector_extend(&stacks->of_row, frames->count);
	sonde_vector_extend(&stacks->of_leaf_row, is_gecko ? frames->count : 0);
	for (size_t row = 0; row < frames->count && !stacks->reader->error; row++) {
		int64_t prefix = parent_row(stacks, row);
		uint32_t parent = prefix >= 0 ? stacks->of_row.items[prefix] : 0;
		size_t frame = (size_t)frames->items[row];
		if (frame >= builder.frame_count) {
			// A stack with a hole in it would be wrong, so it has no frames at all.
			sonde_firefox_missing(stacks->reader, "frame", frames->items[row]);
			continue;
		}
		if (prefix >= 0 && parent == 0)
			continue;
		bool is_return =
			is_caller && is_caller[row] && builder.frames[frame].is_raw_address;
		if (is_return)
			stacks->of_leaf_row.items[row] = add_stack(&builder, parent, frame, false);
		stacks->of_row.items[row] = add_stack(&builder, parent, frame, is_return);
	}
	free(builder.frames);
	free(builder.recent);
}
