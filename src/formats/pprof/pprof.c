#include "formats/pprof/pprof.h"
#include "formats/pprof/fields.h"
#include "io/proto.h"

const char *sonde_pprof_legacy_kind(struct sonde_cursor head)
{
	static const struct {
		const char *start, *kind;
	} texts[] = {
		{ "heap profile:", "a text heap profile" },
		{ "--- heapz", "a text heap profile" },
		{ "--- growthz", "a text heap profile" },
		{ "--- contention", "a text contention profile" },
		{ "--- mutex:", "a text contention profile" },
		{ "--- threadz", "a text thread profile" },
		{ "goroutine profile:", "a text goroutine profile" },
		{ "threadcreate profile:", "a text thread profile" },
	};
	for (size_t i = 0; i < SONDE_COUNT(texts); i++)
		if (sonde_cursor_accept(&head, texts[i].start))
			return texts[i].kind;
	// The header is the words 0, 3 and 0, in the size of the machine that wrote it.
	for (size_t size = 4; size <= 8; size += 4) {
		struct sonde_cursor in = head;
		uint64_t count = sonde_cursor_le(&in, size), length = sonde_cursor_le(&in, size);
		if (count == 0 && length == 3 && sonde_cursor_le(&in, size) == 0 && !in.failed)
			return "a gperftools CPU profile";
	}
	return NULL;
}

/// Whether the fields are numbered up to `last`, and only those with a bit in `nested` hold bytes.
static bool has_shape(struct sonde_proto_field message, uint32_t last, uint32_t nested)
{
	if (message.type != SONDE_PROTO_BYTES)
		return false;
	for (struct sonde_proto_field field; sonde_proto_next_partial(&message.bytes, &field);)
		if (field.number > last ||
		    (field.type != SONDE_PROTO_VARINT &&
		     !(field.type == SONDE_PROTO_BYTES && (nested >> field.number & 1))))
			return false;
	return !message.bytes.failed || message.value != 0;
}

static bool is_plausible(struct sonde_proto_field field)
{
	// Later versions may add fields to the tables.
	enum { LAST = 15 };
	switch (field.number) {
	case PROFILE_SAMPLE_TYPE:
	case PROFILE_PERIOD_TYPE:
		return has_shape(field, VALUE_TYPE_UNIT, 0);
	case PROFILE_SAMPLE:
		return has_shape(field, LAST, UINT32_MAX);
	case PROFILE_MAPPING:
	case PROFILE_FUNCTION:
		return has_shape(field, LAST, 0);
	case PROFILE_LOCATION:
		return has_shape(field, LAST, 1U << LOCATION_LINE);
	case PROFILE_STRING:
		return field.type == SONDE_PROTO_BYTES;
	case PROFILE_COMMENT:
		return field.type == SONDE_PROTO_BYTES || field.type == SONDE_PROTO_VARINT;
	default:
		return field.number <= LAST && field.type == SONDE_PROTO_VARINT;
	}
}

/// There is no signature, so the first fields must all have the schema's shape.
static bool detect(struct sonde_cursor head)
{
	enum { ENOUGH = 12 };
	if (sonde_pprof_legacy_kind(head))
		return true;
	if (!sonde_proto_is_binary(head))
		return false;
	int count = 0, tables = 0;
	bool has_strings = false;
	for (struct sonde_proto_field field;
	     count < ENOUGH && sonde_proto_next_partial(&head, &field); count++) {
		bool is_empty = sonde_cursor_left(&field.bytes) == 0;
		bool is_string = field.number == PROFILE_STRING;
		if (!is_plausible(field) || (is_string && !has_strings && !is_empty))
			return false;
		has_strings |= is_string;
		tables += field.number <= PROFILE_STRING && field.value == 0 && !is_empty;
	}
	return tables > 0 && count > 1 && (!head.failed || tables > 2);
}

const struct sonde_format sonde_pprof_format = {
	.name = "pprof",
	.description = "pprof, for go tool pprof and continuous profilers",
	.extensions = { ".pb.gz", ".pprof", ".pb" },
	.detect = detect,
	.read = sonde_pprof_read,
	.write = sonde_pprof_write,
};
