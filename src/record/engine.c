#include "record/engine.h"
#include "record/bpf/engine.h"
#include "record/perf/attributes.h"
#include "record/perf/engine.h"
#include "record/ptrace/engine.h"
#include <errno.h>
#include <unistd.h>

static const struct sonde_engine_type *const types[] = { &sonde_bpf_engine, &sonde_perf_engine,
							 &sonde_ptrace_engine };
const char *const sonde_engine_choices[] = { "auto", "bpf", "perf", "ptrace", NULL };

static bool is_refusal(const struct sonde_error *error)
{
	return error->code == EACCES || error->code == EPERM || error->code == ENOSYS;
}

static struct sonde_error *open_best(const struct sonde_engine_options *options,
				     struct sonde_engine **ret)
{
	SONDE_AUTO(sonde_error) bpf_error = sonde_bpf_engine.open(options, ret);
	if (!bpf_error)
		return NULL;
	SONDE_AUTO(sonde_error) perf_error = sonde_perf_engine.open(options, ret);
	// Most users may not use BPF, and need not hear of it.
	if (!perf_error && (bpf_error->code != EPERM || geteuid() == 0))
		sonde_notify(options->notices, "using the perf engine: %s", bpf_error->message);
	// Any other fault is one to mend, not to work around.
	if (!perf_error || !is_refusal(perf_error))
		return SONDE_MOVE(perf_error);
	SONDE_AUTO(sonde_error) error = sonde_ptrace_engine.open(options, ret);
	if (error)
		return sonde_error_advise(SONDE_MOVE(perf_error),
					  "The ptrace engine cannot stand in: %s", error->message);
	sonde_notify(options->notices, "using the ptrace engine, which slows the program more: %s",
		     perf_error->message);
	return NULL;
}

struct sonde_error *sonde_engine_open(const char *name, const struct sonde_engine_options *options,
				      struct sonde_engine **ret)
{
	if (strcmp(name, "auto") == 0)
		return open_best(options, ret);
	for (size_t i = 0; i < SONDE_COUNT(types); i++)
		if (strcmp(name, types[i]->name) == 0)
			return types[i]->open(options, ret);
	return sonde_error_new("there is no engine '%s'", name);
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
