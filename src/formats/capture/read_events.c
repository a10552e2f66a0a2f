// The sections of samples, markers and counter points.
#include "formats/capture/segment.h"
#include "profile/markers.h"
#include "profile/samples.h"

/// The most that sonde_varint_get_short() reads.
enum { SHORT_SIZE = 4 };
/// The flags of rows that may extend a run.
enum { PLAIN = SAMPLE_HAS(SAMPLE_TIME), CHANGED = PLAIN | SAMPLE_HAS(SAMPLE_VALUES) };
_Static_assert(PLAIN < 0x80 && CHANGED >> 7 == 1, "as varints they take one byte and two");

/// In the segment's metrics.
struct sample_values {
	uint32_t metrics;
	int64_t values[SONDE_MAX_METRICS];
};

static bool read_values(const struct capture_segment *segment, struct capture_section *section,
			uint64_t flags, struct sample_values *last, struct sonde_sample *sample)
{
	const struct capture_ids *metric_ids = &segment->ids[SECTION_METRICS];
	if (flags & SAMPLE_HAS(SAMPLE_METRICS)) {
		uint64_t metrics = capture_next(section, SAMPLE_METRICS);
		if (metrics >> metric_ids->count)
			return false;
		last->metrics = (uint32_t)metrics;
	}
	sample->metrics = 0;
	for (uint32_t left = last->metrics; left; left &= left - 1) {
		int metric = __builtin_ctz(left);
		if (flags & SAMPLE_HAS(SAMPLE_VALUES)) {
			int64_t change = sonde_unzigzag(capture_next(section, SAMPLE_VALUES));
			last->values[metric] =
				(int64_t)((uint64_t)last->values[metric] + (uint64_t)change);
		}
		sonde_sample_set(sample, (int)metric_ids->items[metric], last->values[metric]);
	}
	return true;
}

/// Reads the parts that most samples share with the one before.
static bool read_changes(const struct capture_segment *segment, struct capture_section *section,
			 uint64_t flags, struct sample_values *values, struct sonde_sample *sample)
{
	bool is_valid = true;
	if (flags & SAMPLE_HAS(SAMPLE_THREAD)) {
		is_valid &= capture_resolve(segment, SECTION_THREADS,
					    capture_next(section, SAMPLE_THREAD), &sample->thread);
		section->previous[SAMPLE_STACK] = 0;
	}
	if (flags & SAMPLE_HAS(SAMPLE_CPU))
		sample->cpu = (int32_t)((uint32_t)capture_next(section, SAMPLE_CPU) - 1);
	if (flags & SAMPLE_HAS(SAMPLE_CPU_MODE)) {
		uint64_t mode = capture_next(section, SAMPLE_CPU_MODE);
		sample->cpu_mode = mode < SONDE_CPU_MODE_COUNT ? mode : SONDE_CPU_MODE_UNKNOWN;
	}
	if (flags & SAMPLE_HAS(SAMPLE_LABELS))
		is_valid &= capture_resolve(segment, SECTION_LABELS,
					    capture_next(section, SAMPLE_LABELS), &sample->labels);
	if (flags & SAMPLE_HAS(SAMPLE_UNWIND_ERROR))
		is_valid &= capture_resolve(segment, SECTION_STRINGS,
					    capture_next(section, SAMPLE_UNWIND_ERROR),
					    &sample->unwind_error);
	if (flags & (SAMPLE_HAS(SAMPLE_METRICS) | SAMPLE_HAS(SAMPLE_VALUES)))
		is_valid &= read_values(segment, section, flags, values, sample);
	return is_valid && !capture_has_overrun(section);
}

static inline bool starts_changed(const uint8_t *flags)
{
	return flags[0] == CHANGED && flags[1] == CHANGED >> 7;
}

/// Reads the change of the last of the metrics, if the `others` have none.
static inline bool take_last_change(const uint8_t **at, size_t others, uint64_t *ret)
{
	for (; others > 0; others--)
		if (*(*at)++ != 0)
			return false;
	return sonde_varint_get_short(at, ret);
}

/// How many rows the column surely has room for, if each takes up to `size` bytes.
static size_t sure_rows(const struct capture_section *section, size_t column, size_t size)
{
	return sonde_cursor_left(&section->columns[column]) / size;
}

static inline uint64_t decode_stack(uint64_t code, uint64_t highest)
{
	return (code >> 1) + (code & 1 ? highest : 0);
}

/// Adds rows to a run of one, up to `limit`, and returns its size. It leaves any row that does not
/// fit the run, or is odd in any way.
static size_t extend_run(const struct capture_segment *segment, struct capture_section *section,
			 uint64_t step_ns, uint32_t metrics, struct sonde_sample_run *run,
			 size_t limit)
{
	const uint8_t *flags = section->columns[SAMPLE_FLAGS].at;
	limit = SONDE_MIN(limit, 1 + sure_rows(section, SAMPLE_FLAGS, 2));
	if (limit == 1 || (*flags != PLAIN && !starts_changed(flags)))
		return 1;
	limit = SONDE_MIN(limit, 1 + sure_rows(section, SAMPLE_STACK, SHORT_SIZE));
	limit = SONDE_MIN(limit, 1 + sure_rows(section, SAMPLE_TIME, SHORT_SIZE));
	size_t others = (size_t)__builtin_popcount(metrics) - 1;
	size_t change_limit = 1 + sure_rows(section, SAMPLE_VALUES, others + SHORT_SIZE);

	const uint8_t *stacks = section->columns[SAMPLE_STACK].at;
	const uint8_t *times = section->columns[SAMPLE_TIME].at;
	const uint8_t *changes = section->columns[SAMPLE_VALUES].at;
	uint64_t highest = section->previous[SAMPLE_STACK];
	uint64_t time_ns = section->previous[SAMPLE_TIME], value = (uint64_t)run->values[0];
	size_t count = 1;
	for (; count < limit; count++) {
		const uint8_t *stack_at = stacks, *time_at = times, *change_at = changes;
		uint64_t code, delay, change = 0;
		uint32_t stack;
		bool is_plain = *flags == PLAIN;
		if (!is_plain && (!starts_changed(flags) || count >= change_limit ||
				  !take_last_change(&change_at, others, &change)))
			break;
		if (!sonde_varint_get_short(&stack_at, &code) ||
		    !sonde_varint_get_short(&time_at, &delay) ||
		    !capture_resolve_stack(segment, decode_stack(code, highest), &stack))
			break;
		flags += is_plain ? 1 : 2;
		stacks = stack_at;
		times = time_at;
		changes = change_at;
		highest = SONDE_MAX(highest, decode_stack(code, highest));
		time_ns += step_ns + (uint64_t)sonde_unzigzag(delay);
		value += (uint64_t)sonde_unzigzag(change);
		run->stacks[count] = stack;
		run->times_ns[count] = (int64_t)time_ns;
		run->values[count] = (int64_t)value;
	}
	section->columns[SAMPLE_FLAGS].at = flags;
	section->columns[SAMPLE_STACK].at = stacks;
	section->columns[SAMPLE_TIME].at = times;
	section->columns[SAMPLE_VALUES].at = changes;
	section->previous[SAMPLE_STACK] = highest;
	section->previous[SAMPLE_TIME] = time_ns;
	return count;
}

/// Adds the sample, and those after it that are like it. Returns how many that is.
static size_t add_run(const struct capture_segment *segment, struct capture_section *section,
		      uint64_t step_ns, struct sample_values *values, struct sonde_sample *sample,
		      uint64_t rows_left)
{
	if (values->metrics == 0 || sample->time_ns == SONDE_NO_TIME) {
		sonde_profile_add_sample(segment->profile, sample);
		return 1;
	}
	int last = 31 - __builtin_clz(values->metrics);
	struct sonde_sample_run run;
	run.stacks[0] = sample->stack;
	run.times_ns[0] = sample->time_ns;
	run.values[0] = values->values[last];
	size_t count = extend_run(segment, section, step_ns, values->metrics, &run,
				  SONDE_MIN(rows_left, SONDE_RUN_SIZE));
	values->values[last] = run.values[count - 1];
	sonde_profile_add_run(segment->profile, sample,
			      (int)segment->ids[SECTION_METRICS].items[last], &run, count);
	return count;
}

bool sonde_segment_read_samples(struct capture_segment *segment, struct capture_section *section)
{
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	struct sample_values values = { 0 };
	uint64_t step_ns = capture_next(section, SAMPLE_TIME);
	uint64_t *highest_stack = &section->previous[SAMPLE_STACK];
	for (uint64_t row = 0; row < section->row_count;) {
		uint64_t flags = capture_next(section, SAMPLE_FLAGS);
		if (flags > SAMPLE_HAS(SAMPLE_TIME) &&
		    !read_changes(segment, section, flags, &values, &sample))
			return false;
		uint64_t stack = decode_stack(capture_next(section, SAMPLE_STACK), *highest_stack);
		*highest_stack = SONDE_MAX(*highest_stack, stack);
		sample.time_ns = SONDE_NO_TIME;
		if (flags & SAMPLE_HAS(SAMPLE_TIME)) {
			section->previous[SAMPLE_TIME] += step_ns;
			sample.time_ns = (int64_t)capture_next_delta(section, SAMPLE_TIME);
		}
		if (!capture_resolve_stack(segment, stack, &sample.stack) ||
		    section->columns[SAMPLE_FLAGS].failed ||
		    section->columns[SAMPLE_STACK].failed || section->columns[SAMPLE_TIME].failed)
			return false;
		row += add_run(segment, section, step_ns, &values, &sample,
			       section->row_count - row);
	}
	return true;
}

/// A field of an unknown type keeps that type.
static bool read_field(const struct capture_segment *segment, struct capture_section *section,
		       struct sonde_field *ret)
{
	uint64_t key = capture_next(section, MARKER_FIELD_KEY);
	uint64_t number = capture_next(section, MARKER_FIELD_NUMBER);
	*ret = (struct sonde_field){ .type = key & ((1 << FIELD_TYPE_BITS) - 1) };
	if (ret->type == SONDE_FIELD_TEXT) {
		const void *text =
			sonde_cursor_bytes(&section->columns[MARKER_FIELD_BYTES], number);
		ret->text = (struct sonde_string){ text, number };
	} else {
		ret->integer =
			ret->type == SONDE_FIELD_INTEGER ? sonde_unzigzag(number) : (int64_t)number;
	}
	return capture_resolve(segment, SECTION_STRINGS, key >> FIELD_TYPE_BITS, &ret->key) &&
	       !capture_has_overrun(section);
}

static bool read_marker_head(const struct capture_segment *segment, struct capture_section *section,
			     struct sonde_marker *ret)
{
	uint64_t shape = capture_next(section, MARKER_SHAPE);
	uint64_t start_ns = capture_next_delta(section, MARKER_START);
	*ret = (struct sonde_marker){ (int64_t)start_ns, SONDE_NO_TIME, .field_count = shape >> 1 };
	if (shape & 1)
		ret->end_ns = (int64_t)(start_ns + capture_next(section, MARKER_DURATION));
	return capture_resolve(segment, SECTION_THREADS, capture_next_delta(section, MARKER_THREAD),
			       &ret->thread) &&
	       capture_resolve(segment, SECTION_STRINGS, capture_next(section, MARKER_NAME),
			       &ret->name) &&
	       capture_resolve(segment, SECTION_STRINGS, capture_next(section, MARKER_CATEGORY),
			       &ret->category) &&
	       capture_resolve_stack(segment, capture_next(section, MARKER_STACK), &ret->stack) &&
	       !capture_has_overrun(section);
}

bool sonde_segment_read_markers(struct capture_segment *segment, struct capture_section *section)
{
	SONDE_AUTO_VECTOR(struct sonde_field) fields = { 0 };
	for (uint64_t row = 0; row < section->row_count; row++) {
		struct sonde_marker marker;
		if (!read_marker_head(segment, section, &marker))
			return false;
		fields.count = 0;
		for (size_t i = 0; i < marker.field_count; i++) {
			struct sonde_field field;
			if (!read_field(segment, section, &field))
				return false;
			if (field.type <= SONDE_FIELD_REAL)
				sonde_vector_push(&fields, field);
		}
		marker.fields = fields.items;
		marker.field_count = fields.count;
		sonde_profile_add_marker(segment->profile, &marker);
	}
	return true;
}

bool sonde_segment_read_points(struct capture_segment *segment, struct capture_section *section)
{
	for (uint64_t row = 0; row < section->row_count; row++) {
		struct sonde_counter_point point = { (int64_t)capture_next_delta(section,
										 POINT_TIME) };
		uint64_t bits = sonde_cursor_le64(&section->columns[POINT_VALUE]);
		memcpy(&point.value, &bits, sizeof bits);
		uint32_t counter;
		if (!capture_resolve(segment, SECTION_COUNTERS,
				     capture_next(section, POINT_COUNTER), &counter) ||
		    capture_has_overrun(section))
			return false;
		sonde_vector_push(&segment->profile->counters.items[counter].points, point);
	}
	return true;
}
