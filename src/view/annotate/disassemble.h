// view/annotate/disassemble.h: x86 instructions as text, with the names of their targets.
#pragma once
#include "view/annotate/program.h"

/// Why the code in `extent` cannot be decoded, as a sentence, or NULL.
const char *sonde_disassembly_problem(const struct sonde_program *program,
				      struct sonde_extent extent);
/// Adds an instruction with its address, size and text for every byte of `extent`, which must
/// have no problem. `texts` keeps the texts.
void sonde_disassemble(struct sonde_program *program, struct sonde_extent extent,
		       struct sonde_arena *texts, struct sonde_code *code);
