// The sections that add to a segment's tables.
#include "formats/capture/segment.h"
#include "profile/builder.h"
#include "profile/samples.h"

union row {
	struct sonde_module module;
	struct sonde_function function;
	struct sonde_frame frame;
	struct sonde_location location;
	uint32_t name;
	struct sonde_label label;
	struct sonde_process process;
	struct sonde_thread thread;
	struct sonde_metric metric;
	struct sonde_counter counter;
	struct sonde_loss loss;
	struct sonde_fact fact;
	struct capture_summary summary;
};

/// Stands for a row that is new, or that could not be added.
static const uint32_t NO_ID = UINT32_MAX;

void sonde_segment_init(struct capture_segment *segment, struct sonde_profile *profile)
{
	static const enum capture_section_kind with_placeholder[] = {
		SECTION_STRINGS,   SECTION_MODULES, SECTION_FUNCTIONS, SECTION_FRAMES,
		SECTION_LOCATIONS, SECTION_LABELS,  SECTION_PROCESSES, SECTION_THREADS,
	};
	*segment = (struct capture_segment){
		.profile = profile,
		.stack_base = (uint32_t)profile->stacks.count - 1,
		.location_base = (uint32_t)profile->locations.count - 1,
		.earlier_counter_count = SONDE_MIN(profile->counters.count, CAPTURE_MAX_LIST_ROWS),
	};
	for (size_t i = 0; i < SONDE_COUNT(with_placeholder); i++)
		sonde_vector_push(&segment->ids[with_placeholder[i]], 0);
}

void sonde_segment_deinit(struct capture_segment *segment)
{
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		sonde_vector_deinit(&segment->ids[kind]);
	sonde_vector_deinit(&segment->callees);
	sonde_vector_deinit(&segment->loss_amounts);
}

bool sonde_segment_read_strings(struct capture_segment *segment, struct capture_section *section)
{
	for (uint64_t row = 0; row < section->row_count; row++) {
		uint64_t size = capture_next(section, STRING_SIZE);
		const uint8_t *text = sonde_cursor_bytes(&section->columns[STRING_BYTES], size);
		if (capture_has_overrun(section))
			return false;
		sonde_vector_push(&segment->ids[SECTION_STRINGS],
				  sonde_profile_bytes(segment->profile, text, size));
	}
	return true;
}

/// Reads the columns after the id, and turns the ids in them into the profile's.
static bool decode_row(const struct capture_segment *segment, struct capture_section *section,
		       uint64_t id, union row *ret)
{
	const struct capture_column *columns = sonde_capture_tables[section->kind].columns;
	// An earlier version wrote fewer columns. Their fields stay 0.
	for (size_t i = 0; columns[i].size > 0 && i + 1 < section->column_count; i++) {
		uint64_t value = columns[i].coding == CODING_DELTA
					 ? capture_next_delta(section, i + 1)
					 : capture_next(section, i + 1);
		if (columns[i].coding == CODING_BACK && value != 0)
			value = id - value;
		uint8_t *field = (uint8_t *)ret + columns[i].offset;
		uint32_t narrow = (uint32_t)value;
		if (columns[i].size == sizeof value) {
			memcpy(field, &value, sizeof value);
			continue;
		}
		if (narrow != value ||
		    (columns[i].refers_to != SECTION_NONE &&
		     !capture_resolve(segment, columns[i].refers_to, value, &narrow)))
			return false;
		memcpy(field, &narrow, sizeof narrow);
	}
	return !capture_has_overrun(section);
}

static uint32_t put_counter(struct capture_segment *segment, struct sonde_counter counter)
{
	struct sonde_profile *profile = segment->profile;
	for (uint32_t id = 0; id < segment->earlier_counter_count; id++) {
		const struct sonde_counter *known = &profile->counters.items[id];
		if (known->process == counter.process && known->name == counter.name &&
		    known->unit == counter.unit)
			return id;
	}
	return sonde_profile_add_counter(profile, counter.process,
					 sonde_profile_text(profile, counter.name),
					 sonde_profile_text(profile, counter.unit));
}

static uint32_t put_metric(struct sonde_profile *profile, struct sonde_metric metric)
{
	int id = sonde_profile_metric(profile, sonde_profile_text(profile, metric.name),
				      sonde_profile_text(profile, metric.unit));
	if (id >= 0)
		profile->metrics.items[id].total = metric.total;
	return (uint32_t)id;
}

static void put_loss(struct capture_segment *segment, uint64_t id, struct sonde_loss loss)
{
	sonde_vector_extend(&segment->loss_amounts, id + 1);
	if ((uint32_t)loss.kind >= SONDE_LOSS_KIND_COUNT ||
	    segment->profile->losses.count >= CAPTURE_MAX_LIST_ROWS)
		return;
	int64_t *total = sonde_profile_loss(segment->profile, loss.kind,
					    sonde_profile_text(segment->profile, loss.cause));
	int64_t *counted = &segment->loss_amounts.items[id];
	*total = (int64_t)((uint64_t)*total - (uint64_t)*counted + (uint64_t)loss.amount);
	*counted = loss.amount;
}

static bool put_summary(struct capture_segment *segment, struct capture_summary summary)
{
	struct sonde_profile *profile = segment->profile;
	if (!capture_resolve(segment, SECTION_METRICS, summary.default_metric,
			     &profile->default_metric) &&
	    summary.default_metric != 0)
		return false;
	if (summary.interval_ns > 0)
		profile->interval_ns = summary.interval_ns;
	if (summary.unix_offset_ns != SONDE_NO_TIME)
		profile->unix_offset_ns = summary.unix_offset_ns;
	sonde_profile_cover(profile, summary.start_ns);
	sonde_profile_cover(profile, summary.end_ns);
	return true;
}

/// Adds the row, or replaces the profile's row `known`. Returns its id in the profile.
static uint32_t put_row(struct capture_segment *segment, enum capture_section_kind kind,
			uint64_t id, uint32_t known, const union row *row)
{
	struct sonde_profile *profile = segment->profile;
	switch (kind) {
	case SECTION_MODULES:
		if (known == NO_ID)
			return sonde_profile_module(profile, row->module);
		profile->modules.items[known] = row->module;
		return known;
	case SECTION_FUNCTIONS:
		return sonde_profile_function(profile, row->function);
	case SECTION_FRAMES:
		return sonde_profile_frame(profile, row->frame);
	case SECTION_LOCATIONS:
		return sonde_profile_add_location(profile, row->location);
	case SECTION_LABELS:
		return sonde_profile_label(profile, row->label);
	case SECTION_PROCESSES:
		known = known == NO_ID ? sonde_profile_add_process(profile, 0) : known;
		profile->processes.items[known] = row->process;
		return known;
	case SECTION_THREADS:
		known = known == NO_ID ? sonde_profile_add_thread(profile, 0, 0) : known;
		profile->threads.items[known] = row->thread;
		return known;
	case SECTION_METRICS:
		return id < SONDE_MAX_METRICS ? put_metric(profile, row->metric) : NO_ID;
	case SECTION_COUNTERS:
		return put_counter(segment, row->counter);
	case SECTION_LOSSES:
		put_loss(segment, id, row->loss);
		return 0;
	case SECTION_FACTS:
		if (profile->facts.count < CAPTURE_MAX_LIST_ROWS)
			sonde_profile_set_fact(profile, sonde_profile_text(profile, row->fact.key),
					       sonde_profile_text(profile, row->fact.value));
		return 0;
	case SECTION_SUMMARY:
		return put_summary(segment, row->summary) ? 0 : NO_ID;
	default:
		return NO_ID;
	}
}

static bool read_row(struct capture_segment *segment, struct capture_section *section)
{
	const struct capture_table *table = &sonde_capture_tables[section->kind];
	uint64_t id = capture_next_delta(section, 0);
	union row row = { 0 };
	if (id < table->first_id || !decode_row(segment, section, id, &row))
		return false;
	uint32_t known = NO_ID;
	if (section->kind == SECTION_NAMES) {
		if (!capture_resolve(segment, SECTION_LOCATIONS, id, &known))
			return false;
		segment->profile->names.items[known] = row.name;
		return true;
	}
	struct capture_ids *ids = &segment->ids[section->kind];
	if (id != ids->count &&
	    !(table->can_change && capture_resolve(segment, section->kind, id, &known)))
		return false;
	uint32_t added = put_row(segment, section->kind, id, known, &row);
	if (added != NO_ID && id == ids->count)
		sonde_vector_push(ids, added);
	return added != NO_ID;
}

bool sonde_segment_read_table(struct capture_segment *segment, struct capture_section *section)
{
	for (uint64_t row = 0; row < section->row_count; row++)
		if (!read_row(segment, section))
			return false;
	return true;
}

/// In the segment's ids; 0 if the choice is not valid.
static uint64_t next_location(struct capture_section *section,
			      const struct capture_callees *callees, uint64_t choice)
{
	if (choice < CHOICE_RECENT_COUNT)
		return callees->recent[choice];
	if (choice == CHOICE_FAR)
		return capture_next(section, STACK_FAR_LOCATION);
	return choice == CHOICE_NEAR ? capture_next_delta(section, STACK_NEAR_LOCATION) : 0;
}

bool sonde_segment_read_stacks(struct capture_segment *segment, struct capture_section *section)
{
	struct sonde_profile *profile = segment->profile;
	size_t location_count = segment->ids[SECTION_LOCATIONS].count;
	sonde_vector_extend(&segment->callees, location_count);
	if (section->row_count >= UINT32_MAX - profile->stacks.count)
		return false;
	for (uint64_t row = 0; row < section->row_count; row++) {
		uint64_t back = capture_next(section, STACK_PARENT);
		if (back >= profile->stacks.count - segment->stack_base)
			return false;
		uint32_t parent = back ? (uint32_t)(profile->stacks.count - back) : 0;
		uint32_t caller =
			parent ? profile->stacks.items[parent].location - segment->location_base
			       : 0;
		struct capture_callees *callees = &segment->callees.items[caller];
		uint64_t choice = capture_next(section, STACK_CHOICE);
		uint64_t location = next_location(section, callees, choice);
		if (location == 0 || location >= location_count || capture_has_overrun(section))
			return false;
		capture_callees_promote(callees, choice, (uint32_t)location);
		sonde_profile_add_stack(profile, parent,
					segment->location_base + (uint32_t)location);
	}
	return true;
}
