#include "formats/capture/writer.h"
#include "formats/capture/capture.h"
#include "formats/capture/packer.h"

/// How far below the last new location a location is still coded as near.
enum { NEAR_DISTANCE = 64 };

struct sonde_capture_writer {
	struct capture_packer packer;
	/// How many rows of each table the segment has.
	size_t written[SECTION_KIND_COUNT];
	/// The rows as they were written, for the tables that can change.
	struct sonde_buffer copies[SECTION_KIND_COUNT];
	/// By location.
	SONDE_VECTOR(struct capture_callees) callees;
};

static struct sonde_capture_writer *create(int fd, struct sonde_output *output)
{
	struct sonde_capture_writer *writer = SONDE_NEW(struct sonde_capture_writer);
	writer->packer.fd = fd;
	writer->packer.output = output;
	sonde_packer_init(&writer->packer);
	return writer;
}

struct sonde_capture_writer *sonde_capture_writer_create(int fd)
{
	return create(fd, NULL);
}

static void forget_tables(struct sonde_capture_writer *writer)
{
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++) {
		writer->written[kind] = 0;
		sonde_buffer_deinit(&writer->copies[kind]);
	}
	sonde_vector_deinit(&writer->callees);
}

void sonde_capture_writer_destroy(struct sonde_capture_writer *writer)
{
	forget_tables(writer);
	sonde_packer_deinit(&writer->packer);
	free(writer);
}

uint64_t sonde_capture_writer_size(const struct sonde_capture_writer *writer)
{
	return writer->packer.size;
}

static void add_strings(struct sonde_capture_writer *writer, const struct sonde_strings *strings)
{
	struct capture_packer *packer = &writer->packer;
	size_t *written = &writer->written[SECTION_STRINGS];
	sonde_packer_begin_section(packer, SECTION_STRINGS, STRING_COLUMNS);
	for (; *written < strings->entries.count; ++*written) {
		struct sonde_string string = strings->entries.items[*written];
		sonde_packer_add(packer, STRING_SIZE, string.size);
		sonde_buffer_add(&packer->columns[STRING_BYTES], string.text, string.size);
		sonde_packer_end_row(packer);
	}
	sonde_packer_end_section(packer);
}

static void add_row(struct capture_packer *packer, const struct capture_table *table, size_t id,
		    const uint8_t *row)
{
	sonde_packer_add_delta(packer, 0, id);
	for (size_t i = 1; i < packer->column_count; i++) {
		const struct capture_column *column = &table->columns[i - 1];
		uint64_t value = 0;
		memcpy(&value, row + column->offset, column->size);
		if (column->coding == CODING_DELTA)
			sonde_packer_add_delta(packer, i, value);
		else
			sonde_packer_add(packer, i,
					 column->coding == CODING_BACK && value ? id - value
										: value);
	}
	sonde_packer_end_row(packer);
}

/// Adds the rows that differ from `copy`, and brings that up to date.
static void add_changed_rows(struct capture_packer *packer, const struct capture_table *table,
			     const uint8_t *rows, uint8_t *copy, size_t count)
{
	// Few rows change, so most are passed over many at a time.
	enum { BATCH = 64 };
	size_t size = table->row_size;
	for (size_t first = table->first_id; first < count; first += BATCH) {
		size_t end = SONDE_MIN(first + BATCH, count);
		if (memcmp(rows + first * size, copy + first * size, (end - first) * size) == 0)
			continue;
		for (size_t id = first; id < end; id++)
			if (memcmp(rows + id * size, copy + id * size, size) != 0)
				add_row(packer, table, id, rows + id * size);
		memcpy(copy + first * size, rows + first * size, (end - first) * size);
	}
}

static void add_table(struct sonde_capture_writer *writer, enum capture_section_kind kind,
		      const void *items, size_t count)
{
	const struct capture_table *table = &sonde_capture_tables[kind];
	const uint8_t *rows = items;
	size_t written = writer->written[kind], column_count = 0;
	if (count == 0)
		return;
	while (table->columns[column_count].size > 0)
		column_count++;
	sonde_packer_begin_section(&writer->packer, kind, column_count + 1);
	if (table->can_change) {
		struct sonde_buffer *copy = &writer->copies[kind];
		add_changed_rows(&writer->packer, table, rows, copy->data, written);
		sonde_buffer_add(copy, rows + copy->size, count * table->row_size - copy->size);
	}
	for (size_t id = SONDE_MAX(written, table->first_id); id < count; id++) {
		// A location starts without a name, so there is no need to say so.
		if (kind != SECTION_NAMES || ((const uint32_t *)items)[id] != 0)
			add_row(&writer->packer, table, id, rows + id * table->row_size);
	}
	sonde_packer_end_section(&writer->packer);
	writer->written[kind] = count;
}

static void add_stack_location(struct capture_packer *packer, struct capture_callees *callees,
			       uint32_t location)
{
	uint64_t choice = 0;
	while (choice < CHOICE_RECENT_COUNT && callees->recent[choice] != location)
		choice++;
	if (choice == CHOICE_RECENT_COUNT) {
		if ((uint64_t)location + NEAR_DISTANCE > packer->previous[STACK_NEAR_LOCATION]) {
			choice = CHOICE_NEAR;
			sonde_packer_add_delta(packer, STACK_NEAR_LOCATION, location);
		} else {
			choice = CHOICE_FAR;
			sonde_packer_add(packer, STACK_FAR_LOCATION, location);
		}
	}
	sonde_packer_add(packer, STACK_CHOICE, choice);
	capture_callees_promote(callees, choice, location);
}

static void add_stacks(struct sonde_capture_writer *writer, const struct sonde_profile *profile)
{
	struct capture_packer *packer = &writer->packer;
	const struct sonde_stack *stacks = profile->stacks.items;
	sonde_vector_extend(&writer->callees, profile->locations.count);
	sonde_packer_begin_section(packer, SECTION_STACKS, STACK_COLUMNS);
	for (size_t id = SONDE_MAX(writer->written[SECTION_STACKS], 1); id < profile->stacks.count;
	     id++) {
		uint32_t parent = stacks[id].parent;
		sonde_packer_add(packer, STACK_PARENT, parent ? id - parent : 0);
		add_stack_location(packer, &writer->callees.items[stacks[parent].location],
				   stacks[id].location);
		sonde_packer_end_row(packer);
	}
	sonde_packer_end_section(packer);
	writer->written[SECTION_STACKS] = profile->stacks.count;
}

/// In an order in which every row follows those that it refers to.
static void add_tables(struct sonde_capture_writer *writer, const struct sonde_profile *profile)
{
#define ADD_TABLE(kind, table) add_table(writer, kind, profile->table.items, profile->table.count)
	add_strings(writer, &profile->strings);
	ADD_TABLE(SECTION_MODULES, modules);
	ADD_TABLE(SECTION_FUNCTIONS, functions);
	ADD_TABLE(SECTION_FRAMES, frames);
	ADD_TABLE(SECTION_LOCATIONS, locations);
	ADD_TABLE(SECTION_NAMES, names);
	add_stacks(writer, profile);
	ADD_TABLE(SECTION_LABELS, labels);
	ADD_TABLE(SECTION_PROCESSES, processes);
	ADD_TABLE(SECTION_THREADS, threads);
	ADD_TABLE(SECTION_METRICS, metrics);
	ADD_TABLE(SECTION_COUNTERS, counters);
	ADD_TABLE(SECTION_LOSSES, losses);
	ADD_TABLE(SECTION_FACTS, facts);
#undef ADD_TABLE
	struct capture_summary summary = { profile->interval_ns, profile->start_ns, profile->end_ns,
					   profile->unix_offset_ns, profile->default_metric };
	add_table(writer, SECTION_SUMMARY, &summary, 1);
}

static struct sonde_error *failure(const struct sonde_capture_writer *writer)
{
	int code = writer->packer.failure;
	return code ? sonde_error_os(code, "cannot write") : NULL;
}

struct sonde_error *sonde_capture_writer_flush(struct sonde_capture_writer *writer,
					       const struct sonde_profile *profile, bool is_last)
{
	add_tables(writer, profile);
	sonde_packer_add_events(&writer->packer, profile);
	sonde_packer_end_chunk(&writer->packer, CHUNK_DATA);
	if (is_last)
		sonde_packer_end_chunk(&writer->packer, CHUNK_END);
	return failure(writer);
}

static void add_survivors(struct capture_packer *packer, enum capture_section_kind kind,
			  const uint32_t *ids, size_t count)
{
	sonde_packer_begin_section(packer, kind, 1);
	for (size_t i = 0; i < count; i++)
		sonde_packer_add_delta(packer, 0, ids[i]);
	// They must all be in the segment's own chunk, however large that gets.
	packer->row_count = count;
	sonde_packer_end_section(packer);
}

struct sonde_error *sonde_capture_writer_start_segment(struct sonde_capture_writer *writer,
						       struct sonde_capture_survivors survivors)
{
	add_survivors(&writer->packer, SECTION_SURVIVING_PROCESSES, survivors.processes,
		      survivors.process_count);
	add_survivors(&writer->packer, SECTION_SURVIVING_THREADS, survivors.threads,
		      survivors.thread_count);
	sonde_packer_end_chunk(&writer->packer, CHUNK_SEGMENT);
	forget_tables(writer);
	return failure(writer);
}

struct sonde_error *sonde_capture_write(const struct sonde_profile *profile,
					const struct sonde_write_options *options SONDE_UNUSED,
					struct sonde_output *output)
{
	SONDE_AUTO(sonde_capture_writer) writer = create(-1, output);
	return sonde_capture_writer_flush(writer, profile, true);
}
