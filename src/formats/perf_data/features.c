#include "base/text.h"
#include "formats/perf_data/machine.h"
#include "profile/builder.h"

enum feature {
	BUILD_IDS = 2,
	HOST = 3,
	RELEASE = 4,
	VERSION = 5,
	ARCH = 6,
	COMMAND = 11,
	EVENT_NAMES = 12,
	CLOCK = 29
};
enum { BUILD_ID_SIZE = 20, BUILD_ID_HAS_SIZE = 1 << 15, FIRST_GUEST_MODE = 4 };

void sonde_perf_read_build_id(struct sonde_perf_machine *machine,
			      const struct sonde_perf_record *record)
{
	struct sonde_cursor in = sonde_cursor_from(sonde_perf_record_body(record), 4); // pid
	const uint8_t *id = sonde_cursor_bytes(&in, BUILD_ID_SIZE);
	size_t size = sonde_cursor_le32(&in) & 0xff;
	const char *path = sonde_cursor_cstr(&in);
	if (in.failed || (record->misc & SONDE_PERF_MODE_MASK) >= FIRST_GUEST_MODE)
		return;
	SONDE_SCOPED(sonde_buffer) hex = { 0 };
	sonde_buffer_add_hex(&hex, id,
			     record->misc & BUILD_ID_HAS_SIZE ? SONDE_MIN(size, BUILD_ID_SIZE)
							      : BUILD_ID_SIZE);
	sonde_perf_binaries_expect(&machine->binaries, path, sonde_buffer_text(&hex));
}

static void read_build_ids(struct sonde_perf_machine *machine, struct sonde_cursor in)
{
	while (sonde_cursor_left(&in) >= sizeof(struct sonde_perf_record)) {
		const struct sonde_perf_record *record = (const void *)in.at;
		if (record->size < sizeof *record || !sonde_cursor_bytes(&in, record->size))
			return;
		sonde_perf_read_build_id(machine, record);
	}
}

static const char *read_text(struct sonde_cursor *in)
{
	struct sonde_cursor padded = sonde_cursor_take(in, sonde_cursor_le32(in));
	return sonde_cursor_cstr(&padded);
}

static void read_command(struct sonde_profile *profile, struct sonde_cursor in)
{
	SONDE_SCOPED(sonde_buffer) command = { 0 };
	for (uint32_t left = sonde_cursor_le32(&in); left > 0 && !in.failed; left--) {
		sonde_buffer_add_text(&command, command.size ? " " : "");
		sonde_add_shell_word(&command, read_text(&in));
	}
	if (!in.failed)
		sonde_profile_set_fact(profile, SONDE_FACT_COMMAND, sonde_buffer_text(&command));
}

static void read_event_names(struct sonde_perf_events *events, struct sonde_cursor in)
{
	uint32_t count = sonde_cursor_le32(&in), attributes_size = sonde_cursor_le32(&in);
	for (uint32_t i = 0; i < count && !in.failed; i++) {
		sonde_cursor_skip(&in, attributes_size);
		uint64_t id_count = sonde_cursor_le32(&in);
		const char *name = read_text(&in);
		struct sonde_cursor ids = sonde_cursor_take(&in, id_count * 8);
		struct sonde_perf_event *event =
			sonde_perf_events_with_id(events, sonde_cursor_le64(&ids));
		if (!event && count == events->list.count)
			event = &events->list.items[i];
		sonde_perf_event_rename(event, name);
	}
}

static void read_clock(struct sonde_profile *profile, struct sonde_cursor in)
{
	sonde_cursor_skip(&in, 8); // version, clock id
	uint64_t unix_ns = sonde_cursor_le64(&in), clock_ns = sonde_cursor_le64(&in);
	if (!in.failed && unix_ns <= INT64_MAX && clock_ns <= INT64_MAX)
		profile->unix_offset_ns = (int64_t)unix_ns - (int64_t)clock_ns;
}

/// The feature's text, which lasts as long as the profile. It becomes a fact too, after `prefix`.
static const char *read_fact(struct sonde_profile *profile, const char *key, const char *prefix,
			     struct sonde_cursor in)
{
	const char *text = read_text(&in);
	SONDE_AUTO_FREE char *value = sonde_format("%s%s", prefix, text);
	if (key && text[0])
		sonde_profile_set_fact(profile, key, value);
	return sonde_strings_keep(&profile->strings, text, strlen(text));
}

void sonde_perf_read_feature(struct sonde_perf_machine *machine, uint64_t feature,
			     struct sonde_cursor in)
{
	struct sonde_profile *profile = machine->profile;
	switch (feature) {
	case BUILD_IDS:
		read_build_ids(machine, in);
		break;
	case HOST:
		machine->binaries.host = read_fact(profile, NULL, "", in);
		break;
	case RELEASE:
		machine->binaries.release = read_fact(profile, SONDE_FACT_OS, "Linux ", in);
		break;
	case VERSION:
		read_fact(profile, SONDE_FACT_RECORDER, "perf ", in);
		break;
	case ARCH:
		machine->binaries.arch = read_fact(profile, SONDE_FACT_ARCH, "", in);
		break;
	case COMMAND:
		read_command(profile, in);
		break;
	case EVENT_NAMES:
		read_event_names(&machine->events, in);
		break;
	case CLOCK:
		read_clock(profile, in);
		break;
	default:
		break;
	}
}
