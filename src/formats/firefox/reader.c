#include "formats/firefox/reader.h"
#include "formats/firefox/firefox.h"
#include "profile/builder.h"
#include "profile/samples.h"
#include <inttypes.h>
#include <math.h>

enum { NEWEST_PROCESSED_VERSION = 75, NEWEST_GECKO_VERSION = 36 };

struct reader {
	struct firefox_reader base;
	struct firefox_file file;
	/// The process by the string of its pid.
	struct sonde_map processes;
};

static void reader_deinit(struct reader *reader)
{
	sonde_error_destroy(reader->base.error);
	sonde_firefox_free_file(&reader->file);
	sonde_map_deinit(&reader->processes);
}

static void firefox_stacks_deinit(struct firefox_stacks *stacks)
{
	free(stacks->of_row.items);
	free(stacks->of_leaf_row.items);
}

void sonde_firefox_missing(struct firefox_reader *reader, const char *what, int64_t index)
{
	if (reader->error || reader->is_cut)
		return;
	reader->error = index == FIREFOX_NULL
				? sonde_error_new("a %s is null", what)
				: sonde_error_new("%s %" PRId64 " does not exist", what, index);
}

uint32_t sonde_firefox_string(const struct firefox_stacks *stacks, int64_t index)
{
	if ((uint64_t)index < stacks->strings->strings.count)
		return stacks->strings->strings.items[index];
	if (index >= 0)
		sonde_firefox_missing(stacks->reader, "string", index);
	return 0;
}

uint32_t sonde_firefox_category(const struct firefox_reader *reader, int64_t index)
{
	const struct firefox_document *document = reader->document;
	return (uint64_t)index < document->categories.count ? document->categories.items[index] : 0;
}

/// A reused number has a suffix, as in "4711.1".
static int64_t number_in(const struct sonde_profile *profile, uint32_t id)
{
	const char *text = sonde_profile_text(profile, id);
	char *end;
	int64_t number = strtoll(text, &end, 10);
	return end > text && (!*end || *end == '.') && number >= 0 ? number : SONDE_NO_NUMBER;
}

static uint32_t process_of(struct reader *reader, const struct firefox_part *part)
{
	struct sonde_profile *profile = reader->base.profile;
	uint32_t id = sonde_map_get(&reader->processes, part->pid);
	int64_t pid = number_in(profile, part->pid);
	if (id == 0 && pid == SONDE_NO_NUMBER && !part->process_name)
		return 0;
	if (id == 0) {
		id = sonde_profile_add_process(profile, pid);
		sonde_map_set(&reader->processes, part->pid, id);
		profile->processes.items[id].start_ns = part->process_start_ns;
		profile->processes.items[id].end_ns = part->process_end_ns;
	}
	// samply gives the name that a process had at each thread's time, so the last one counts.
	if (part->process_name)
		profile->processes.items[id].name = part->process_name;
	return id;
}

static uint32_t add_thread(struct reader *reader, const struct firefox_part *part)
{
	struct sonde_profile *profile = reader->base.profile;
	int64_t tid = number_in(profile, part->tid);
	uint32_t id = sonde_profile_add_thread(profile, process_of(reader, part), tid);
	struct sonde_thread *thread = &profile->threads.items[id];
	// The format needs a name, so writers make one up.
	SONDE_AUTO_FREE char *stand_in = tid == SONDE_NO_NUMBER
						 ? sonde_strdup("Samples")
						 : sonde_format("Thread %" PRId64, tid);
	if (strcmp(sonde_profile_text(profile, part->name), stand_in) != 0)
		thread->name = part->name;
	thread->start_ns = firefox_shifted(&reader->base, part->start_ns);
	thread->end_ns = firefox_shifted(&reader->base, part->end_ns);
	return id;
}

static inline int64_t rounded(double value)
{
	if (SONDE_UNLIKELY(!(fabs(value) < 0x1p63)))
		return value < 0 ? -INT64_MAX : INT64_MAX;
	return (int64_t)(value + copysign(0.5, value));
}

static inline int64_t next_time(const struct firefox_part *part, size_t row, int64_t *sum_ns)
{
	int64_t delta_ns = firefox_cell(part, SAMPLE_TIME_DELTA, row);
	if (delta_ns == FIREFOX_NULL)
		return firefox_cell(part, SAMPLE_TIME, row);
	return *sum_ns = sonde_saturating_add(*sum_ns, delta_ns);
}

static int weight_metric(struct reader *reader, const struct firefox_part *part, double *scale)
{
	struct sonde_profile *profile = reader->base.profile;
	struct sonde_string type = sonde_strings_get(&profile->strings, part->weight_type);
	bool is_time = sonde_string_is(type, "tracing-ms");
	*scale = is_time ? 1e6 : 1;
	if (is_time)
		return sonde_profile_metric(profile, "time", SONDE_UNIT_NANOSECONDS);
	if (sonde_string_is(type, "bytes"))
		return sonde_profile_metric(profile, "size", SONDE_UNIT_BYTES);
	return sonde_profile_metric(profile, SONDE_METRIC_SAMPLES, SONDE_UNIT_COUNT);
}

/// -1 if the row has none.
static inline int64_t cpu_ns_at(const struct firefox_part *part, size_t row, int64_t scale)
{
	int64_t time = firefox_cell(part, SAMPLE_CPU, row);
	return scale && time >= 0 && time < INT64_MAX / 1000 ? time * scale : -1;
}

static inline int64_t weight_at(const struct firefox_part *part, size_t row, double scale)
{
	return row < part->columns[SAMPLE_WEIGHT].count
		       ? rounded(firefox_real(part, SAMPLE_WEIGHT, row, 1) * scale)
		       : (int64_t)scale;
}

/// How many rows from `first` on form a run. Along it the CPU time varies, or else the weight.
/// Sets the run's values.
static size_t fill_values(struct sonde_sample_run *run, const struct firefox_part *part,
			  size_t first, double scale, int64_t cpu_scale)
{
	size_t limit = SONDE_MIN(part->columns[SAMPLE_STACK].count - first, SONDE_RUN_SIZE);
	size_t count = 0;
	if (cpu_ns_at(part, first, cpu_scale) < 0) {
		for (; count < limit && cpu_ns_at(part, first + count, cpu_scale) < 0; count++)
			run->values[count] = weight_at(part, first + count, scale);
		return count;
	}
	for (int64_t weight = weight_at(part, first, scale); count < limit; count++) {
		run->values[count] = cpu_ns_at(part, first + count, cpu_scale);
		if (run->values[count] < 0 || weight_at(part, first + count, scale) != weight)
			break;
	}
	return count;
}

static void read_samples(struct reader *reader, const struct firefox_stacks *stacks,
			 const struct firefox_part *part, uint32_t thread)
{
	struct sonde_profile *profile = reader->base.profile;
	const struct sonde_integers *rows = &part->columns[SAMPLE_STACK];
	if (rows->count == 0)
		return;
	double scale;
	int metric = weight_metric(reader, part, &scale), cpu = -1;
	int64_t cpu_scale = reader->base.document->cpu_scale, sum_ns = 0;
	struct sonde_sample sample = SONDE_BLANK_SAMPLE;
	sample.thread = thread;
	for (size_t row = 0, count; row < rows->count; row += count) {
		struct sonde_sample_run run;
		count = fill_values(&run, part, row, scale, cpu_scale);
		for (size_t i = 0; i < count; i++)
			run.stacks[i] = firefox_stack(stacks, rows->items[row + i]);
		for (size_t i = 0; i < count; i++)
			run.times_ns[i] =
				firefox_shifted(&reader->base, next_time(part, row + i, &sum_ns));
		bool has_cpu = cpu_ns_at(part, row, cpu_scale) >= 0;
		if (has_cpu && cpu < 0)
			cpu = sonde_profile_metric(profile, SONDE_METRIC_CPU,
						   SONDE_UNIT_NANOSECONDS);
		sample.metrics = 0;
		sonde_sample_set(&sample, metric, weight_at(part, row, scale));
		sonde_profile_add_run(profile, &sample, has_cpu ? cpu : metric, &run, count);
	}
}

/// Its counts are changes.
static void read_counter(struct reader *reader, const struct firefox_part *part, uint32_t process)
{
	struct sonde_profile *profile = reader->base.profile;
	bool is_memory = strcmp(sonde_profile_text(profile, part->category), "Memory") == 0;
	uint32_t id = sonde_profile_add_counter(
		profile, part->pid ? process_of(reader, part) : process,
		sonde_profile_text(profile, part->name),
		is_memory ? SONDE_UNIT_BYTES : sonde_profile_text(profile, part->unit));
	struct sonde_counter *counter = &profile->counters.items[id];
	struct sonde_counter_point point = { SONDE_NO_TIME };
	int64_t sum_ns = 0;
	for (size_t row = 0; row < part->columns[SAMPLE_COUNT].count; row++) {
		int64_t time_ns = firefox_shifted(&reader->base, next_time(part, row, &sum_ns));
		// A first change of 0 at the time of the second is only there to be ignored.
		if (row == 1 && time_ns == point.time_ns && point.value == 0)
			counter->points.count = 0;
		point.value += firefox_real(part, SAMPLE_COUNT, row, 0);
		point.time_ns = SONDE_MAX(point.time_ns, time_ns);
		if (time_ns != SONDE_NO_TIME && isfinite(point.value))
			sonde_vector_push(&counter->points, point);
	}
}

static struct firefox_stacks stacks_of(struct reader *reader, const struct firefox_part *part)
{
	const struct firefox_part *shared = &reader->base.document->shared;
	struct firefox_stacks stacks = { &reader->base, part, part->strings.count ? part : shared,
					 shared, part->libs.count ? &part->libs : &shared->libs };
	sonde_firefox_read_stacks(&stacks);
	return stacks;
}

static int compare_libs(const void *a, const void *b)
{
	const struct firefox_lib *left = a, *right = b;
	return SONDE_COMPARE(left->start, right->start);
}

static struct sonde_error *read_document(struct reader *reader, struct firefox_document *document)
{
	struct sonde_profile *profile = reader->base.profile;
	reader->base.document = document;
	// Only Gecko's libraries have ranges, and nothing refers to those by position.
	if (document->shared.libs.count > 0 && document->shared.libs.items[0].end != 0)
		sonde_vector_sort(&document->shared.libs, compare_libs);
	SONDE_SCOPED(firefox_stacks) shared = stacks_of(reader, &document->shared);
	SONDE_TRY(sonde_error_prefix(SONDE_MOVE(reader->base.error), "the shared tables"));
	for (int column = 0; column < SOURCE_FILE_NAME; column++)
		sonde_vector_deinit(&document->shared.columns[column]);
	uint32_t process = 0;
	for (size_t i = 0; i < document->threads.count; i++) {
		struct firefox_part *part = document->threads.items[i];
		uint32_t thread = add_thread(reader, part);
		process = profile->threads.items[thread].process;
		SONDE_SCOPED(firefox_stacks) own = stacks_of(reader, part);
		const struct firefox_stacks *stacks = shared.of_row.count ? &shared : &own;
		read_samples(reader, stacks, part, thread);
		sonde_firefox_read_markers(stacks, part, thread);
		SONDE_TRY(sonde_error_prefix(SONDE_MOVE(reader->base.error), "thread %zu (%s)", i,
					     sonde_profile_text(profile, part->name)));
		sonde_firefox_free_part(part);
	}
	sonde_vector_each(counter, &document->counters)
		read_counter(reader, *counter, process);
	return NULL;
}

static void check_version(const struct firefox_document *document, struct sonde_notices notices)
{
	bool is_processed = document->processed_version != 0;
	int64_t version = is_processed ? document->processed_version : document->gecko_version;
	int newest = is_processed ? NEWEST_PROCESSED_VERSION : NEWEST_GECKO_VERSION;
	if (version > newest)
		sonde_notify(notices,
			     "version %" PRId64 " of the %s format is newer than %d, the last "
			     "that sonde knows: parts may be missing or misread",
			     version, is_processed ? "processed" : "Gecko", newest);
}

struct sonde_error *sonde_firefox_read(struct sonde_input *input,
				       const struct sonde_read_options *options,
				       struct sonde_profile *profile)
{
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_of(input);
	SONDE_SCOPED(reader) reader = { { profile }, { profile } };
	SONDE_TRY(sonde_firefox_parse(&json, &reader.file));
	if (json.has_stopped && !json.is_cut)
		return sonde_json_error(&json);
	reader.base.is_cut = json.is_cut;
	const struct firefox_document *first = NULL;
	sonde_vector_each(item, &reader.file.documents) {
		struct firefox_document *document = *item;
		if (!first && (document->threads.count > 0 || document->gecko_version)) {
			first = document;
			check_version(first, options->notices);
			profile->interval_ns = SONDE_MAX(first->interval_ns, 0);
			if (first->start_ns > 0)
				profile->unix_offset_ns = first->start_ns;
		}
		bool has_dates = first && first->start_ns > 0 && document->start_ns > 0;
		reader.base.shift_ns = has_dates ? document->start_ns - first->start_ns : 0;
		SONDE_TRY(read_document(&reader, document));
	}
	if (reader.file.skipped_processes > 0)
		sonde_notify(options->notices,
			     "%" PRIu64 " child processes in the layout of Gecko 4 were left out",
			     reader.file.skipped_processes);
	return sonde_json_conclude(&json, sonde_profile_row_count(profile) > 0, options->notices);
}
