#include "record/bpf/program.h"
#include "record/doctor/checks.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

void sonde_check_bpf(struct sonde_exam *exam)
{
	SONDE_SCOPED(sonde_bpf_program) program = { 0 };
	SONDE_AUTO(sonde_error) error = sonde_bpf_program_load((size_t)getpagesize(), &program);
	exam->has_bpf = !error;
	if (!error) {
		sonde_exam_judge(exam, SONDE_VERDICT_OK,
				 "whole stacks are copied without stopping threads");
		return;
	}
	sonde_exam_judge(exam, SONDE_VERDICT_UNAVAILABLE, "%.*s",
			 (int)strcspn(error->message, "\n"), error->message);
	if (error->code != EPERM) {
		sonde_exam_fix(
			exam,
			"SONDE_BPF_LOG=1 sonde record --engine bpf true  # shows why; it needs Linux 5.17, with BTF");
		return;
	}
	sonde_exam_fix_by_capability(exam, "BPF", true);
	sonde_exam_fix_in(exam, SONDE_PLACE_HOST, "sudo sonde record -- COMMAND");
}
