#include "formats/v8_profile/writer.h"
#include "formats/cpuprofile/cpuprofile.h"
#include "formats/omissions.h"

/// The deltas wait in a spool, which is cheaper than going through the samples again.
static void write_samples(struct sonde_v8_writer *writer, struct sonde_json *json)
{
	enum { SPOOL_BUDGET = 4 << 20 };
	SONDE_SCOPED(sonde_spool_store) store = { .budget = SPOOL_BUDGET };
	struct sonde_spool deltas = { 0 };
	SONDE_AUTO(sonde_output) text = sonde_output_to_memory();
	struct sonde_json delta_json = { text };
	struct sonde_v8_batch batch = { writer->start_us };
	sonde_json_begin_array(sonde_json_key(json, "samples"));
	while (!sonde_output_has_failed(json->output) && sonde_v8_next_batch(writer, &batch)) {
		sonde_json_ints(json, batch.nodes, batch.count);
		text->buffer.size = 0;
		sonde_json_ints(&delta_json, batch.deltas_us, batch.count);
		sonde_buffer_add(&deltas.tail, text->buffer.data, text->buffer.size);
		sonde_spool_end_record(&deltas, &store);
	}
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "timeDeltas"));
	SONDE_SCOPED(sonde_spool_reader) in = { &deltas, &store };
	while (sonde_spool_reader_load(&in))
		sonde_output_bytes(json->output, in.at, (size_t)(in.end - in.at));
	sonde_json_end_array(json);
	sonde_spool_clear(&deltas, &store);
}

struct sonde_error *sonde_cpuprofile_write(const struct sonde_profile *profile,
					   const struct sonde_write_options *options,
					   struct sonde_output *output)
{
	SONDE_SCOPED(sonde_v8_writer)
	writer = sonde_v8_writer_of(profile, options->thread, options);
	struct sonde_json json = { output };
	sonde_json_begin_object(&json);
	sonde_v8_write_nodes(&writer, sonde_json_key(&json, "nodes"), true);
	sonde_json_int(sonde_json_key(&json, "startTime"), writer.start_us);
	sonde_json_int(sonde_json_key(&json, "endTime"), writer.end_us);
	write_samples(&writer, &json);
	sonde_json_end_object(&json);
	sonde_output_byte(output, '\n');
	sonde_notify_omissions(profile, options->notices, sonde_cpuprofile_format.name,
			       sonde_v8_omissions(profile) | SONDE_OMITS_MARKERS |
				       SONDE_OMITS_COUNTERS);
	return NULL;
}
