// Samples, markers and counter points, as rows of their sections.
#include "formats/capture/packer.h"
#include "profile/markers.h"
#include "profile/samples.h"

static inline unsigned add_if_changed(struct capture_packer *packer, size_t column, uint64_t value)
{
	if (SONDE_LIKELY(packer->previous[column] == value))
		return 0;
	sonde_packer_add(packer, column, packer->previous[column] = value);
	return SAMPLE_HAS(column);
}

static unsigned add_values(struct capture_packer *packer, int64_t *last,
			   const struct sonde_sample *sample)
{
	bool has_changed = false;
	for (uint32_t left = sample->metrics; left; left &= left - 1)
		has_changed |= sample->values[__builtin_ctz(left)] != last[__builtin_ctz(left)];
	if (!has_changed)
		return 0;
	for (uint32_t left = sample->metrics; left; left &= left - 1) {
		int metric = __builtin_ctz(left);
		uint64_t change = (uint64_t)sample->values[metric] - (uint64_t)last[metric];
		sonde_packer_add(packer, SAMPLE_VALUES, sonde_zigzag((int64_t)change));
		last[metric] = sample->values[metric];
	}
	return SAMPLE_HAS(SAMPLE_VALUES);
}

/// A new stack lies just above the highest so far, while an old one compresses best as itself.
static void add_stack(struct capture_packer *packer, uint32_t stack)
{
	uint64_t *highest = &packer->previous[SAMPLE_STACK];
	sonde_packer_add(packer, SAMPLE_STACK,
			 stack > *highest ? (stack - *highest) << 1 | 1 : (uint64_t)stack << 1);
	*highest = SONDE_MAX(*highest, stack);
}

static void add_samples(struct capture_packer *packer, const struct sonde_profile *profile)
{
	int64_t values[SONDE_MAX_METRICS];
	uint64_t step_ns = (uint64_t)profile->interval_ns;
	sonde_packer_begin_section(packer, SECTION_SAMPLES, SAMPLE_COLUMNS);
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_all(profile);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));) {
		if (packer->row_count == 0) {
			memset(values, 0, sizeof values);
			sonde_packer_add(packer, SAMPLE_TIME, step_ns);
		}
		unsigned flags = add_if_changed(packer, SAMPLE_THREAD, sample->thread);
		if (flags)
			packer->previous[SAMPLE_STACK] = 0;
		add_stack(packer, sample->stack);
		if (sample->time_ns != SONDE_NO_TIME) {
			flags |= SAMPLE_HAS(SAMPLE_TIME);
			packer->previous[SAMPLE_TIME] += step_ns;
			sonde_packer_add_delta(packer, SAMPLE_TIME, (uint64_t)sample->time_ns);
		}
		flags |= add_if_changed(packer, SAMPLE_CPU, (uint32_t)sample->cpu + 1);
		flags |= add_if_changed(packer, SAMPLE_CPU_MODE, sample->cpu_mode);
		flags |= add_if_changed(packer, SAMPLE_LABELS, sample->labels);
		flags |= add_if_changed(packer, SAMPLE_UNWIND_ERROR, sample->unwind_error);
		flags |= add_if_changed(packer, SAMPLE_METRICS, sample->metrics);
		flags |= add_values(packer, values, sample);
		sonde_packer_add(packer, SAMPLE_FLAGS, flags);
		sonde_packer_end_row(packer);
	}
	sonde_packer_end_section(packer);
}

static void add_field(struct capture_packer *packer, const struct sonde_field *field)
{
	sonde_packer_add(packer, MARKER_FIELD_KEY,
			 (uint64_t)field->key << FIELD_TYPE_BITS | field->type);
	if (field->type == SONDE_FIELD_TEXT) {
		sonde_packer_add(packer, MARKER_FIELD_NUMBER, field->text.size);
		sonde_buffer_add(&packer->columns[MARKER_FIELD_BYTES], field->text.text,
				 field->text.size);
	} else if (field->type == SONDE_FIELD_INTEGER) {
		sonde_packer_add(packer, MARKER_FIELD_NUMBER, sonde_zigzag(field->integer));
	} else {
		sonde_packer_add(packer, MARKER_FIELD_NUMBER, (uint64_t)field->integer);
	}
}

static void add_marker(struct capture_packer *packer, const struct sonde_marker *marker)
{
	bool is_span = marker->end_ns != SONDE_NO_TIME;
	sonde_packer_add_delta(packer, MARKER_THREAD, marker->thread);
	sonde_packer_add(packer, MARKER_SHAPE, marker->field_count << 1 | is_span);
	sonde_packer_add_delta(packer, MARKER_START, (uint64_t)marker->start_ns);
	if (is_span)
		sonde_packer_add(packer, MARKER_DURATION,
				 (uint64_t)marker->end_ns - (uint64_t)marker->start_ns);
	sonde_packer_add(packer, MARKER_NAME, marker->name);
	sonde_packer_add(packer, MARKER_CATEGORY, marker->category);
	sonde_packer_add(packer, MARKER_STACK, marker->stack);
	for (size_t i = 0; i < marker->field_count; i++)
		add_field(packer, &marker->fields[i]);
	sonde_packer_end_row(packer);
}

static void add_markers(struct capture_packer *packer, const struct sonde_profile *profile)
{
	sonde_packer_begin_section(packer, SECTION_MARKERS, MARKER_COLUMNS);
	for (uint32_t thread = 0; thread < profile->tracks.count; thread++) {
		if (profile->tracks.items[thread].marker_count == 0)
			continue;
		SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(profile, thread);
		for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));)
			add_marker(packer, marker);
	}
	sonde_packer_end_section(packer);
}

static void add_points(struct capture_packer *packer, const struct sonde_profile *profile)
{
	sonde_packer_begin_section(packer, SECTION_POINTS, POINT_COLUMNS);
	for (size_t counter = 0; counter < profile->counters.count; counter++) {
		sonde_vector_each(point, &profile->counters.items[counter].points) {
			sonde_packer_add(packer, POINT_COUNTER, counter);
			sonde_packer_add_delta(packer, POINT_TIME, (uint64_t)point->time_ns);
			sonde_buffer_add(&packer->columns[POINT_VALUE], &point->value,
					 sizeof point->value);
			sonde_packer_end_row(packer);
		}
	}
	sonde_packer_end_section(packer);
}

void sonde_packer_add_events(struct capture_packer *packer, const struct sonde_profile *profile)
{
	add_samples(packer, profile);
	add_markers(packer, profile);
	add_points(packer, profile);
}
