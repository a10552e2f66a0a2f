// view/annotate/job.h: what the steps of making one annotation share.
#pragma once
#include "view/annotate/program.h"
#include "view/annotate/sites.h"

struct sonde_annotation_job {
	struct sonde_annotator *annotator;
	const struct sonde_profile *profile;
	const struct sonde_source_policy *policy;
	struct sonde_sites sites;
	struct sonde_annotation *result;
};

/// The module's file, or NULL and a sentence.
struct sonde_program *sonde_job_program(struct sonde_annotation_job *job, uint32_t module,
					const char **ret_problem);
/// A text that lasts as long as the result.
const char *sonde_job_text(struct sonde_annotation_job *job, const char *format, ...)
	SONDE_PRINTF(2, 3);

void sonde_annotate_code(struct sonde_annotation_job *job);
/// It comes second, since the instructions tell which lines the function spans.
void sonde_annotate_source(struct sonde_annotation_job *job);
