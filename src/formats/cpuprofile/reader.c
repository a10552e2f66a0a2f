#include "formats/v8_profile/reader.h"
#include "formats/cpuprofile/cpuprofile.h"
#include "formats/json_format.h"

/// The DevTools protocol wraps a profile as {"result": {"profile": ...}}.
enum { MAX_WRAPPERS = 2 };

static void read_object(struct sonde_v8_reader *reader, struct sonde_json_reader *json,
			int wrappers)
{
	sonde_json_each_key(json, key) {
		if (wrappers < MAX_WRAPPERS &&
		    (sonde_string_is(key, "profile") || sonde_string_is(key, "result")))
			read_object(reader, json, wrappers + 1);
		else
			sonde_v8_read_value(reader, json, key);
	}
}

struct sonde_error *sonde_cpuprofile_read(struct sonde_input *input,
					  const struct sonde_read_options *options,
					  struct sonde_profile *profile)
{
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_of(input);
	SONDE_SCOPED(sonde_v8_reader) reader = sonde_v8_reader_of(profile);
	read_object(&reader, &json, 0);
	if (reader.forest.has_heap_nodes)
		return sonde_error_advise(
			sonde_error_new("it is a V8 heap profile, which holds no CPU samples"),
			"To record a CPU profile: node --cpu-prof SCRIPT");
	if (json.has_stopped && !json.is_cut)
		return sonde_json_error(&json);
	sonde_v8_keep_whole(&reader, 0);
	SONDE_TRY(sonde_v8_add_samples(&reader));
	SONDE_TRY(
		sonde_json_conclude(&json, sonde_profile_row_count(profile) > 0, options->notices));
	sonde_v8_sink_finish(&reader.sink, options->notices);
	return NULL;
}
