#include "record/engine.h"
#include "record/bpf/engine.h"
#include "record/perf/attributes.h"
#include "record/perf/engine.h"
#include <errno.h>
#include <unistd.h>

/// The best first.
static const struct sonde_engine_type *const types[] = { &sonde_bpf_engine, &sonde_perf_engine };
const char *const sonde_engine_choices[] = { "auto", "bpf", "perf", NULL };

struct sonde_error *sonde_engine_open(const char *name, const struct sonde_engine_options *options,
				      struct sonde_engine **ret)
{
	SONDE_AUTO(sonde_error) error = sonde_error_new("there is no engine '%s'", name);
	SONDE_SCOPED(sonde_buffer) reasons = { 0 };
	for (size_t i = 0; i < SONDE_COUNT(types); i++) {
		if (strcmp(name, "auto") != 0 && strcmp(name, types[i]->name) != 0)
			continue;
		sonde_error_destroy(error);
		error = types[i]->open(options, ret);
		if (!error && reasons.size > 0)
			sonde_notify(options->notices, "using the %s engine: %s", types[i]->name,
				     sonde_buffer_text(&reasons));
		if (!error)
			return NULL;
		// Most users may not use BPF, and need not hear of it.
		if (types[i] != &sonde_bpf_engine || error->code != EPERM || geteuid() == 0)
			sonde_buffer_printf(&reasons, "%s%s", reasons.size ? "\n" : "",
					    error->message);
	}
	return SONDE_MOVE(error);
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
