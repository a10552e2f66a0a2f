// Walks a capture's chunks and their sections.
#include "formats/capture/capture.h"
#include "formats/capture/segment.h"
#include <inttypes.h>
#include <zstd.h>

struct reader {
	struct sonde_input *input;
	struct capture_segment segment;
	ZSTD_DCtx *zstd;
	struct sonde_buffer unpacked;
	uint64_t unknown_count;
	bool is_complete;
};

static void reader_deinit(struct reader *reader)
{
	sonde_segment_deinit(&reader->segment);
	ZSTD_freeDCtx(reader->zstd);
	sonde_buffer_deinit(&reader->unpacked);
}

static bool take_section(struct sonde_cursor *in, struct capture_section *ret)
{
	*ret = (struct capture_section){ .kind = sonde_cursor_varint(in) };
	ret->row_count = sonde_cursor_varint(in);
	ret->column_count = sonde_cursor_varint(in);
	for (size_t i = 0; i < CAPTURE_MAX_COLUMNS; i++)
		ret->columns[i] = sonde_cursor_over(NULL, 0);
	for (uint64_t i = 0; i < ret->column_count && !in->failed; i++) {
		struct sonde_cursor column = sonde_cursor_take(in, sonde_cursor_varint(in));
		if (i < CAPTURE_MAX_COLUMNS)
			ret->columns[i] = column;
	}
	return !in->failed;
}

static bool read_data_section(struct reader *reader, struct capture_section *section)
{
	switch (section->kind) {
	case SECTION_STRINGS:
		return sonde_segment_read_strings(&reader->segment, section);
	case SECTION_STACKS:
		return sonde_segment_read_stacks(&reader->segment, section);
	case SECTION_SAMPLES:
		return sonde_segment_read_samples(&reader->segment, section);
	case SECTION_MARKERS:
		return sonde_segment_read_markers(&reader->segment, section);
	case SECTION_POINTS:
		return sonde_segment_read_points(&reader->segment, section);
	default:
		if (section->kind < SECTION_KIND_COUNT &&
		    sonde_capture_tables[section->kind].row_size > 0)
			return sonde_segment_read_table(&reader->segment, section);
		reader->unknown_count++;
		return true;
	}
}

static struct sonde_error *read_data(struct reader *reader, struct sonde_cursor in)
{
	for (struct capture_section section; sonde_cursor_left(&in) > 0;) {
		if (!take_section(&in, &section))
			return sonde_error_new("a section is longer than its chunk");
		if (!read_data_section(reader, &section))
			return sonde_error_new("a section of kind %" PRIu64 " has an invalid row",
					       section.kind);
	}
	return NULL;
}

static bool read_survivors(struct reader *reader, const struct capture_segment *old,
			   struct capture_section *section)
{
	if (section->kind != SECTION_SURVIVING_PROCESSES &&
	    section->kind != SECTION_SURVIVING_THREADS) {
		reader->unknown_count++;
		return true;
	}
	enum capture_section_kind table =
		section->kind == SECTION_SURVIVING_THREADS ? SECTION_THREADS : SECTION_PROCESSES;
	for (uint64_t row = 0; row < section->row_count; row++) {
		uint32_t id;
		if (!capture_resolve(old, table, capture_next_delta(section, 0), &id) ||
		    capture_has_overrun(section))
			return false;
		sonde_vector_push(&reader->segment.ids[table], id);
	}
	return true;
}

static struct sonde_error *start_segment(struct reader *reader, struct sonde_cursor in)
{
	struct capture_segment old = reader->segment;
	sonde_segment_init(&reader->segment, old.profile);
	bool is_valid = true;
	for (struct capture_section section; is_valid && sonde_cursor_left(&in) > 0;)
		is_valid = take_section(&in, &section) && read_survivors(reader, &old, &section);
	sonde_segment_deinit(&old);
	return is_valid ? NULL : sonde_error_new("a segment's list of survivors is invalid");
}

static struct sonde_error *unpack(struct reader *reader, const uint8_t *stored, size_t stored_size,
				  size_t size, struct sonde_cursor *ret)
{
	if (size > CAPTURE_MAX_CHUNK_SIZE || size > (uint64_t)stored_size * CAPTURE_MAX_RATIO)
		return sonde_error_new("a chunk unpacks to more than %d times its size, or 1 GiB",
				       CAPTURE_MAX_RATIO);
	uint8_t *unpacked = sonde_buffer_reserve(&reader->unpacked, size);
	if (ZSTD_decompressDCtx(reader->zstd, unpacked, size, stored, stored_size) != size)
		return sonde_error_new("a chunk cannot be unpacked");
	*ret = sonde_cursor_over(unpacked, size);
	return NULL;
}

static struct sonde_error *read_chunk(struct reader *reader)
{
	struct sonde_cursor header = sonde_input_peek(reader->input, CAPTURE_CHUNK_HEADER_SIZE);
	uint32_t kind = sonde_cursor_le32(&header), stored_size = sonde_cursor_le32(&header);
	uint32_t size = sonde_cursor_le32(&header), checksum = sonde_cursor_le32(&header);
	if (stored_size > CAPTURE_MAX_CHUNK_SIZE)
		return sonde_error_new("a chunk's header is damaged");
	if (!sonde_input_fill(reader->input, CAPTURE_CHUNK_HEADER_SIZE + stored_size))
		return sonde_error_new("the capture is cut off inside a chunk");
	const uint8_t *chunk = reader->input->at;
	if (sonde_capture_checksum(chunk, stored_size) != checksum)
		return sonde_error_new("a chunk is damaged (its checksum is wrong)");
	sonde_input_consume(reader->input, CAPTURE_CHUNK_HEADER_SIZE + stored_size);

	if (kind != CHUNK_DATA && kind != CHUNK_SEGMENT) {
		reader->is_complete = kind == CHUNK_END;
		reader->unknown_count += kind != CHUNK_END;
		return NULL;
	}
	struct sonde_cursor sections = { 0 };
	SONDE_TRY(unpack(reader, chunk + CAPTURE_CHUNK_HEADER_SIZE, stored_size, size, &sections));
	return kind == CHUNK_DATA ? read_data(reader, sections) : start_segment(reader, sections);
}

/// Returns why it stopped early, if it did.
static struct sonde_error *read_chunks(struct reader *reader)
{
	uint64_t offset;
	while (offset = sonde_input_offset(reader->input), sonde_input_fill(reader->input, 1)) {
		if (reader->is_complete)
			return sonde_error_new("byte %" PRIu64 ": more follows the capture's end",
					       offset);
		SONDE_TRY(sonde_error_prefix(read_chunk(reader), "byte %" PRIu64, offset));
	}
	if (reader->is_complete)
		return NULL;
	return sonde_error_new("byte %" PRIu64 ": the capture has no end mark, so its recording "
			       "was cut off or is still running",
			       offset);
}

struct sonde_error *sonde_capture_read(struct sonde_input *input,
				       const struct sonde_read_options *options,
				       struct sonde_profile *profile)
{
	struct sonde_cursor header = sonde_input_peek(input, CAPTURE_HEADER_SIZE);
	sonde_cursor_skip(&header, CAPTURE_MAGIC_SIZE);
	unsigned major = sonde_cursor_le16(&header), minor = sonde_cursor_le16(&header);
	if (!header.failed && major != CAPTURE_MAJOR)
		return sonde_error_advise(
			sonde_error_new("the capture has version %u.%u, and this sonde reads "
					"version %d",
					major, minor, CAPTURE_MAJOR),
			major > CAPTURE_MAJOR ? "Use a newer sonde." : "The file may be damaged.");
	input->at = header.at;

	SONDE_SCOPED(reader) reader = { input, .zstd = ZSTD_createDCtx() };
	if (!reader.zstd)
		sonde_die("out of memory");
	sonde_segment_init(&reader.segment, profile);
	SONDE_AUTO(sonde_error) damage = read_chunks(&reader);
	if (reader.unknown_count > 0)
		sonde_notify(options->notices,
			     "skipped %" PRIu64 " part%s that only a newer sonde understands",
			     reader.unknown_count, reader.unknown_count == 1 ? "" : "s");
	if (damage)
		sonde_notify(options->notices, "%s; what precedes that byte was read",
			     damage->message);
	return NULL;
}
