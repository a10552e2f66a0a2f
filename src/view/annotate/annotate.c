#include "profile/call_tree.h"
#include "view/annotate/job.h"

struct module_state {
	struct sonde_program *program;
	/// Why there is none, during one job. The next may find it, or be allowed more.
	const char *problem;
};

struct sonde_annotator {
	const struct sonde_profile *profile;
	uint32_t *keys;
	struct module_state *modules;
};

struct sonde_annotator *sonde_annotator_create(const struct sonde_profile *profile)
{
	struct sonde_annotator *annotator = SONDE_NEW(struct sonde_annotator);
	annotator->profile = profile;
	annotator->modules = sonde_alloc(profile->modules.count, sizeof *annotator->modules);
	return annotator;
}

void sonde_annotator_destroy(struct sonde_annotator *annotator)
{
	for (size_t id = 0; id < annotator->profile->modules.count; id++)
		sonde_program_guard(&annotator->modules[id].program);
	free(annotator->modules);
	free(annotator->keys);
	free(annotator);
}

const char *sonde_job_text(struct sonde_annotation_job *job, const char *format, ...)
{
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	sonde_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return sonde_arena_copy(&job->result->texts, text.data, text.size);
}

struct sonde_program *sonde_job_program(struct sonde_annotation_job *job, uint32_t module,
					const char **ret_problem)
{
	struct module_state *state = &job->annotator->modules[module];
	if (!state->program && !state->problem) {
		SONDE_AUTO(sonde_error)
		error = sonde_program_open(job->profile, module, job->policy, &state->program);
		if (error)
			state->problem = sonde_job_text(job, "%s", error->message);
	}
	*ret_problem = state->problem;
	return state->program;
}

/// A file may have been overwritten since the last job, or been let in by that job's policy.
static void forget_doubtful_programs(struct sonde_annotator *annotator)
{
	for (size_t id = 0; id < annotator->profile->modules.count; id++) {
		struct module_state *state = &annotator->modules[id];
		state->problem = NULL;
		if (state->program &&
		    (!state->program->has_build_id || sonde_elf_has_changed(state->program->elf)))
			sonde_program_destroy(SONDE_MOVE(state->program));
	}
}

struct sonde_annotation sonde_annotate(struct sonde_annotator *annotator, const int64_t *weights,
				       uint32_t function, const struct sonde_source_policy *policy)
{
	const struct sonde_profile *profile = annotator->profile;
	if (!annotator->keys)
		annotator->keys = sonde_function_keys(profile);
	forget_doubtful_programs(annotator);
	struct sonde_annotation result = { .function = function };
	struct sonde_annotation_job job = { annotator, profile, policy, .result = &result };
	job.sites = sonde_sites_of(profile, annotator->keys, weights, function);
	if (job.sites.sites.count == 0) {
		result.code_problem = "This function has no samples in the selection.";
	} else {
		SONDE_AUTO_FREE uint32_t *one_group =
			sonde_alloc(job.sites.sites.count, sizeof(uint32_t));
		SONDE_AUTO_FREE struct sonde_cost *cost = sonde_sites_sum(&job.sites, one_group, 1);
		result.cost = *cost;
		sonde_annotate_code(&job);
		sonde_annotate_source(&job);
	}
	sonde_sites_deinit(&job.sites);
	return result;
}

void sonde_annotation_deinit(struct sonde_annotation *annotation)
{
	sonde_vector_each(file, &annotation->files)
		sonde_vector_deinit(&file->lines);
	sonde_vector_each(code, &annotation->code)
		sonde_vector_deinit(&code->instructions);
	sonde_vector_deinit(&annotation->files);
	sonde_vector_deinit(&annotation->code);
	sonde_arena_deinit(&annotation->texts);
}
