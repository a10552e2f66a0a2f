#include "profile/markers.h"
#include "view/explorer/dataset.h"
#include <inttypes.h>

enum { MAX_LANES = 32, MAX_FIELD_SIZE = 1000 };

static void add_field(struct sonde_buffer *out, const struct sonde_profile *profile,
		      const struct sonde_field *field)
{
	sonde_buffer_printf(out, "%s%s=", out->size ? "; " : "",
			    sonde_profile_text(profile, field->key));
	if (field->type == SONDE_FIELD_INTEGER)
		sonde_buffer_printf(out, "%" PRId64, field->integer);
	else if (field->type == SONDE_FIELD_REAL)
		sonde_buffer_printf(out, "%.15g", field->real);
	else // Traces hold whole screenshots and scripts in fields.
		sonde_buffer_printf(out, "%.*s%s", (int)SONDE_MIN(field->text.size, MAX_FIELD_SIZE),
				    field->text.text ?: "",
				    field->text.size > MAX_FIELD_SIZE ? "…" : "");
}

/// What encloses comes before what it encloses.
static int compare_markers(const void *a, const void *b)
{
	const struct sonde_dataset_marker *left = a, *right = b;
	return SONDE_COMPARE(left->start, right->start) ?: SONDE_COMPARE(right->end, left->end);
}

/// Gives each marker the first lane that is free, and returns how many lanes that takes.
static uint32_t assign_lanes(struct sonde_dataset_marker *markers, size_t count)
{
	int64_t ends[MAX_LANES] = { 0 };
	uint32_t lane_count = 0;
	for (struct sonde_dataset_marker *marker = markers; marker < markers + count; marker++) {
		while (marker->lane + 1 < MAX_LANES && ends[marker->lane] > marker->start)
			marker->lane++;
		ends[marker->lane] = marker->end;
		lane_count = SONDE_MAX(lane_count, marker->lane + 1U);
	}
	return lane_count;
}

static void load_thread(struct sonde_dataset *dataset, uint32_t thread)
{
	SONDE_SCOPED(sonde_buffer) fields = { 0 };
	SONDE_SCOPED(sonde_markers) markers = sonde_markers_of_thread(dataset->profile, thread);
	for (const struct sonde_marker *marker; (marker = sonde_markers_next(&markers));) {
		fields.size = 0;
		for (size_t i = 0; i < marker->field_count; i++)
			add_field(&fields, dataset->profile, &marker->fields[i]);
		int64_t start = sonde_dataset_time(dataset, marker->start_ns);
		struct sonde_dataset_marker row = {
			.start = start,
			.end = SONDE_MAX(start, sonde_dataset_time(dataset, marker->end_ns)),
			.fields = fields.size ? sonde_arena_copy(&dataset->texts, fields.data,
								 fields.size)
					      : "",
			.thread = thread,
			.name = marker->name,
			.category = marker->category,
			.stack = marker->stack,
			.color = sonde_marker_color(dataset->profile, marker),
			.is_instant = marker->end_ns == SONDE_NO_TIME,
		};
		sonde_vector_push(&dataset->markers, row);
	}
}

void sonde_dataset_load_markers(struct sonde_dataset *dataset)
{
	for (uint32_t id = 0; id < dataset->profile->threads.count; id++) {
		struct sonde_dataset_thread *thread = &dataset->threads[id];
		thread->markers.begin = dataset->markers.count;
		load_thread(dataset, id);
		thread->markers.end = dataset->markers.count;
		size_t count = thread->markers.end - thread->markers.begin;
		if (count == 0)
			continue;
		struct sonde_dataset_marker *markers =
			dataset->markers.items + thread->markers.begin;
		qsort(markers, count, sizeof *markers, compare_markers);
		thread->lane_count = assign_lanes(markers, count);
	}
}
