// Interned callstacks. The format has no inlining, so an inlined call is a frame of its own.
#include "base/number.h"
#include "formats/perfetto/writer.h"

/// Each table's iid 0 is the empty string, which the first packet defines.
static uint32_t intern_text(struct perfetto_writer *writer, struct sonde_strings *pool,
			    uint32_t table, struct sonde_string text)
{
	uint32_t count = sonde_strings_count(pool),
		 iid = sonde_strings_intern(pool, text.text, text.size);
	if (iid == count) {
		size_t start = sonde_proto_begin(&writer->interned, table);
		sonde_proto_add_varint(&writer->interned, ENTRY_IID, iid);
		sonde_proto_add_bytes(&writer->interned, ENTRY_TEXT, text.text, text.size);
		sonde_proto_end(&writer->interned, start);
	}
	return iid;
}

static uint32_t intern_build_id(struct perfetto_writer *writer, const char *hex)
{
	SONDE_SCOPED(sonde_buffer) raw = { 0 };
	for (const uint8_t *at = (const uint8_t *)hex;
	     sonde_hex_digit(at[0]) >= 0 && sonde_hex_digit(at[1]) >= 0; at += 2)
		sonde_buffer_add_byte(
			&raw, (uint8_t)(sonde_hex_digit(at[0]) * 16 + sonde_hex_digit(at[1])));
	return intern_text(writer, &writer->build_ids, INTERNED_BUILD_ID,
			   (struct sonde_string){ sonde_buffer_text(&raw), raw.size });
}

/// Older versions of Perfetto need a mapping for every frame, so module 0 has one too.
static uint32_t intern_mapping(struct perfetto_writer *writer, uint32_t id)
{
	if (writer->has_mapping[id])
		return id + 1;
	writer->has_mapping[id] = true;
	const struct sonde_module *module = &writer->profile->modules.items[id];
	SONDE_SCOPED(sonde_buffer) mapping = { 0 };
	sonde_proto_add_varint(&mapping, ENTRY_IID, id + 1);
	sonde_proto_add_varint(
		&mapping, MAPPING_BUILD_ID,
		intern_build_id(writer, sonde_profile_text(writer->profile, module->build_id)));
	sonde_proto_add_nonzero(&mapping, MAPPING_START, module->code_start);
	sonde_proto_add_nonzero(&mapping, MAPPING_END, module->code_start + module->code_size);
	sonde_proto_add_nonzero(&mapping, MAPPING_EXACT_OFFSET, module->code_file_offset);
	for (const char *at = sonde_profile_text(writer->profile, module->path); *at;) {
		struct sonde_string part = { at, strcspn(at, "/") };
		if (part.size > 0)
			sonde_proto_add_varint(
				&mapping, MAPPING_PATH_PART,
				intern_text(writer, &writer->path_parts, INTERNED_PATH_PART, part));
		at += part.size + (at[part.size] == '/');
	}
	sonde_proto_add_bytes(&writer->interned, INTERNED_MAPPING, mapping.data, mapping.size);
	return id + 1;
}

static void intern_frame(struct perfetto_writer *writer, const struct sonde_frame *frame,
			 const struct sonde_location *location)
{
	const struct sonde_strings *strings = &writer->profile->strings;
	const struct sonde_function *function = &writer->profile->functions.items[frame->function];
	uint32_t mapping = intern_mapping(writer, location->module ?: function->module);
	uint32_t name = intern_text(writer, &writer->function_names, INTERNED_FUNCTION_NAME,
				    sonde_strings_get(strings, function->name));
	uint32_t file = intern_text(writer, &writer->source_paths, INTERNED_SOURCE_PATH,
				    sonde_strings_get(strings, frame->file ?: function->file));
	struct sonde_buffer *out = &writer->interned;
	size_t start = sonde_proto_begin(out, INTERNED_FRAME);
	sonde_proto_add_varint(out, ENTRY_IID, ++writer->frame_count);
	sonde_proto_add_varint(out, FRAME_NAME, name);
	sonde_proto_add_varint(out, FRAME_MAPPING, mapping);
	sonde_proto_add_varint(out, FRAME_ADDRESS, location->address);
	sonde_proto_add_nonzero(out, FRAME_FILE, file);
	sonde_proto_add_nonzero(out, FRAME_LINE, frame->line ?: function->line);
	sonde_proto_end(out, start);
}

/// Adds the iids of the location's frames to the path, innermost first.
static void add_location(struct perfetto_writer *writer, uint32_t id)
{
	const struct sonde_profile *profile = writer->profile;
	writer->chain.count = 0;
	for (uint32_t frame = profile->names.items[id]; frame;
	     frame = profile->frames.items[frame].inlined_into)
		sonde_vector_push(&writer->chain, frame);
	if (!writer->first_frames[id]) {
		writer->first_frames[id] = writer->frame_count + 1;
		for (size_t i = writer->chain.count; i-- > 0;)
			intern_frame(writer, &profile->frames.items[writer->chain.items[i]],
				     &profile->locations.items[id]);
	}
	for (uint32_t i = (uint32_t)writer->chain.count; i-- > 0;)
		sonde_vector_push(&writer->path, writer->first_frames[id] + i);
}

uint64_t sonde_perfetto_intern_stack(struct perfetto_writer *writer, uint32_t stack)
{
	const struct sonde_stack *stacks = writer->profile->stacks.items;
	uint64_t iid = (uint64_t)stack + 1;
	if (writer->has_callstack[stack])
		return iid;
	writer->has_callstack[stack] = true;
	writer->path.count = 0;
	for (; stack; stack = stacks[stack].parent)
		add_location(writer, stacks[stack].location);
	size_t start = sonde_proto_begin(&writer->interned, INTERNED_CALLSTACK);
	sonde_proto_add_varint(&writer->interned, ENTRY_IID, iid);
	// Not packed, as the schema has it: Perfetto's own decoder takes no other form.
	for (size_t i = writer->path.count; i-- > 0;)
		sonde_proto_add_varint(&writer->interned, CALLSTACK_FRAME, writer->path.items[i]);
	sonde_proto_end(&writer->interned, start);
	return iid;
}
