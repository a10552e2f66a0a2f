// Each thread is a sampled profile. Neighbouring samples with the same stack become one entry.
#include "formats/omissions.h"
#include "formats/speedscope/speedscope.h"
#include "io/json_writer.h"
#include "profile/call_tree.h"
#include "profile/samples.h"

struct writer {
	const struct sonde_profile *profile;
	int metric;
	struct sonde_json json;
	/// Its keys are indexes of the file's frames, plus one.
	struct sonde_call_tree tree;
	SONDE_VECTOR(uint32_t) path;
	bool has_negative_weights;
};

static void writer_deinit(struct writer *writer)
{
	sonde_call_tree_deinit(&writer->tree);
	sonde_vector_deinit(&writer->path);
}

static void write_frame(struct writer *writer, const struct sonde_function *function)
{
	struct sonde_json *json = &writer->json;
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "name"),
			  sonde_profile_text(writer->profile, function->name));
	if (function->file)
		sonde_json_string(sonde_json_key(json, "file"),
				  sonde_profile_text(writer->profile, function->file));
	if (function->line)
		sonde_json_int(sonde_json_key(json, "line"), function->line);
	if (function->column)
		sonde_json_int(sonde_json_key(json, "col"), function->column);
	sonde_json_end_object(json);
}

static void write_frames(struct writer *writer)
{
	const struct sonde_profile *profile = writer->profile;
	SONDE_AUTO_FREE uint32_t *keys = sonde_function_keys(profile);
	SONDE_AUTO_FREE uint32_t *numbers = sonde_alloc(profile->functions.count, sizeof *numbers);
	uint32_t count = 0;
	sonde_json_begin_object(sonde_json_key(&writer->json, "shared"));
	sonde_json_begin_array(sonde_json_key(&writer->json, "frames"));
	for (size_t frame = 1; frame < profile->frames.count; frame++) {
		if (numbers[keys[frame]] == 0) {
			numbers[keys[frame]] = ++count;
			write_frame(writer, &profile->functions.items[keys[frame]]);
		}
		keys[frame] = numbers[keys[frame]];
	}
	sonde_json_end_array(&writer->json);
	sonde_json_end_object(&writer->json);
	writer->tree = sonde_call_tree_build(profile, keys);
}

static void write_stack(struct writer *writer, uint32_t node, int64_t weight SONDE_UNUSED)
{
	for (; node; node = writer->tree.nodes.items[node].parent)
		sonde_vector_push(&writer->path, writer->tree.nodes.items[node].key - 1);
	sonde_json_begin_array(&writer->json);
	while (writer->path.count > 0)
		sonde_json_uint(&writer->json, writer->path.items[--writer->path.count]);
	sonde_json_end_array(&writer->json);
}

static void write_weight(struct writer *writer, uint32_t node SONDE_UNUSED, int64_t weight)
{
	sonde_json_int(&writer->json, weight);
}

/// Returns the thread's whole weight. `visit` may be NULL.
static int64_t each_entry(struct writer *writer, uint32_t thread,
			  void (*visit)(struct writer *, uint32_t node, int64_t weight))
{
	int64_t total = 0, weight = 0;
	uint32_t node = 0;
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_thread(writer->profile, thread);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));) {
		int64_t value = sonde_sample_value(sample, writer->metric);
		writer->has_negative_weights |= value < 0;
		if (value <= 0)
			continue;
		if (writer->tree.node_of_stack[sample->stack] != node) {
			if (weight > 0 && visit)
				visit(writer, node, weight);
			node = writer->tree.node_of_stack[sample->stack];
			weight = 0;
		}
		weight = sonde_saturating_add(weight, value);
		total = sonde_saturating_add(total, value);
	}
	if (weight > 0 && visit)
		visit(writer, node, weight);
	return total;
}

static const char *unit_of(const struct writer *writer)
{
	const struct sonde_profile *profile = writer->profile;
	const char *unit = sonde_profile_text(profile, profile->metrics.items[writer->metric].unit);
	bool is_shared =
		strcmp(unit, SONDE_UNIT_NANOSECONDS) == 0 || strcmp(unit, SONDE_UNIT_BYTES) == 0;
	return is_shared ? unit : "none";
}

static void write_thread(struct writer *writer, uint32_t thread, int64_t total)
{
	struct sonde_json *json = &writer->json;
	SONDE_AUTO_FREE char *title = sonde_profile_thread_title(writer->profile, thread);
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "type"), "sampled");
	sonde_json_string(sonde_json_key(json, "name"), title[0] ? title : "all threads");
	sonde_json_string(sonde_json_key(json, "unit"), unit_of(writer));
	sonde_json_int(sonde_json_key(json, "startValue"), 0);
	sonde_json_int(sonde_json_key(json, "endValue"), total);
	// The weights are far smaller, so with them first a cut file loses the least.
	sonde_json_begin_array(sonde_json_key(json, "weights"));
	each_entry(writer, thread, write_weight);
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "samples"));
	each_entry(writer, thread, write_stack);
	sonde_json_end_array(json);
	sonde_json_end_object(json);
}

/// Returns the position of the heaviest.
static int64_t write_threads(struct writer *writer)
{
	int64_t count = 0, heaviest = 0, greatest_total = 0;
	for (uint32_t thread = 0; thread < writer->profile->threads.count; thread++) {
		int64_t total = each_entry(writer, thread, NULL);
		if (total == 0)
			continue;
		write_thread(writer, thread, total);
		heaviest = total > greatest_total ? count : heaviest;
		greatest_total = SONDE_MAX(greatest_total, total);
		count++;
	}
	return heaviest;
}

struct sonde_error *sonde_speedscope_write(const struct sonde_profile *profile,
					   const struct sonde_write_options *options,
					   struct sonde_output *output)
{
	SONDE_SCOPED(writer) writer = { profile, (int)options->metric, { output } };
	struct sonde_json *json = &writer.json;
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "$schema"),
			  "https://www.speedscope.app/file-format-schema.json");
	sonde_json_string(sonde_json_key(json, "exporter"), "sonde@" SONDE_VERSION);
	write_frames(&writer);
	if (sonde_profile_fact(profile, SONDE_FACT_COMMAND)[0])
		sonde_json_string(sonde_json_key(json, "name"),
				  sonde_profile_fact(profile, SONDE_FACT_COMMAND));
	sonde_json_begin_array(sonde_json_key(json, "profiles"));
	int64_t heaviest = write_threads(&writer);
	sonde_json_end_array(json);
	sonde_json_int(sonde_json_key(json, "activeProfileIndex"), heaviest);
	sonde_json_end_object(json);
	sonde_output_byte(output, '\n');
	if (writer.has_negative_weights)
		sonde_notify(options->notices,
			     "speedscope refuses negative weights, so they are left out");
	sonde_notify_omissions(profile, options->notices, sonde_speedscope_format.name,
			       ~(unsigned)SONDE_OMITS_THREADS);
	return NULL;
}
