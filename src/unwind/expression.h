// unwind/expression.h: the DWARF expressions that unwind rules may hold.
#pragma once
#include "base/cursor.h"
#include "unwind/memory.h"
#include "unwind/rule.h"

enum sonde_evaluation {
	SONDE_EVALUATED,
	/// It needs memory that is not in the copy.
	SONDE_EVALUATION_LACKS_MEMORY,
	/// It is damaged, or needs a register that is not known.
	SONDE_EVALUATION_FAILED,
};

/// `cfa`, unless NULL, is on the stack at the start.
enum sonde_evaluation sonde_expression_evaluate(struct sonde_cursor code, const uint64_t *cfa,
						const struct sonde_registers *registers,
						const struct sonde_memory *memory, uint64_t *ret);
