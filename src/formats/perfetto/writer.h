// formats/perfetto/writer.h: what the parts of the writer share. All packets are of one sequence.
#pragma once
#include "formats/perfetto/fields.h"
#include "io/output.h"
#include "io/proto.h"

struct perfetto_writer {
	const struct sonde_profile *profile;
	struct sonde_output *output;
	struct sonde_buffer *out;
	/// The numbers that are written, by process and by thread; 0 or more, and never reused.
	uint32_t *pids, *tids;
	/// What to add to a time, since Perfetto drops what happens before 0.
	uint64_t shift_ns;
	uint64_t last_track;

	/// The entries that the next packet must bring.
	struct sonde_buffer interned;
	/// The iid of a string is its id in its table's pool.
	struct sonde_strings function_names, source_paths, path_parts, build_ids;
	/// Each by the profile's id. A location's frames have the iids from its item on, root
	/// first.
	bool *has_mapping, *has_callstack;
	uint32_t *first_frames, frame_count;
	SONDE_VECTOR(uint32_t) path;
	SONDE_VECTOR(uint32_t) chain;
};

/// The callstack's iid. Call it before the packet that uses it is begun.
uint64_t sonde_perfetto_intern_stack(struct perfetto_writer *writer, uint32_t stack);
/// `time_ns` may be SONDE_NO_TIME. The result is for perfetto_end_packet().
size_t sonde_perfetto_begin_packet(struct perfetto_writer *writer, int64_t time_ns);
void sonde_perfetto_write_events(struct perfetto_writer *writer);

static inline void perfetto_end_packet(struct perfetto_writer *writer, size_t start)
{
	sonde_proto_end(writer->out, start);
	sonde_output_added(writer->output);
}

/// Adds nothing for string 0.
static inline void perfetto_add_text(const struct perfetto_writer *writer, struct sonde_buffer *out,
				     uint32_t number, uint32_t string)
{
	struct sonde_string text = sonde_strings_get(&writer->profile->strings, string);
	if (string)
		sonde_proto_add_string(out, number, text.text, text.size);
}
