#include "record/engine.h"
#include "record/perf/attributes.h"
#include "record/perf/engine.h"

/// The best first.
static const struct sonde_engine_type *const types[] = { &sonde_perf_engine };
const char *const sonde_engine_choices[] = { "auto", "perf", NULL };

struct sonde_error *sonde_engine_open(const char *name, const struct sonde_engine_options *options,
				      struct sonde_engine **ret)
{
	struct sonde_error *error = sonde_error_new("there is no engine '%s'", name);
	for (size_t i = 0; i < SONDE_COUNT(types) && error; i++) {
		if (strcmp(name, "auto") != 0 && strcmp(name, types[i]->name) != 0)
			continue;
		sonde_error_destroy(error);
		error = types[i]->open(options, ret);
	}
	return error;
}

struct sonde_error *sonde_engine_advise_on_triggers(struct sonde_error *error)
{
	SONDE_SCOPED(sonde_buffer) names = { 0 };
	if (error)
		sonde_perf_list_triggers(&names);
	return names.size ? sonde_error_advise(error, "Here you can sample %s.",
					       sonde_buffer_text(&names))
			  : error;
}

void sonde_engine_destroy(struct sonde_engine *engine)
{
	sonde_vector_deinit(&engine->fds);
	engine->type->destroy(engine);
}
