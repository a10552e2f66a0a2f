// unwind/rule.h: how to get from a frame's registers to its caller's. Unwind tables, Go's tables
// and the reading of code all give this one form. Registers have their DWARF numbers, and the
// CFA is the caller's stack pointer.
#pragma once
#include "base/macros.h"

enum { SONDE_MAX_REGISTERS = 32 };

struct sonde_registers {
	uint64_t pc;
	/// Bit i says that `values[i]` is known.
	uint32_t known;
	uint64_t values[SONDE_MAX_REGISTERS];
};

enum sonde_value_kind {
	SONDE_VALUE_UNDEFINED,
	/// In memory at the CFA plus `offset`.
	SONDE_VALUE_AT_CFA,
	/// The CFA plus `offset`.
	SONDE_VALUE_IS_CFA,
	/// Register `source` plus `offset`.
	SONDE_VALUE_IS_REGISTER,
	/// In memory at the address that `expression` gives.
	SONDE_VALUE_AT_EXPRESSION,
	SONDE_VALUE_IS_EXPRESSION,
};

/// Without padding, so that rules can be compared as bytes.
struct sonde_value_rule {
	union {
		int64_t offset;
		const uint8_t *expression;
	};
	uint32_t expression_size;
	uint16_t kind;
	uint8_t source;
	/// The caller's register that this value is for.
	uint8_t target;
};

enum sonde_rule_flags {
	/// The frame is the first of its thread.
	SONDE_RULE_OUTERMOST = 1 << 0,
	/// The frame was made by a signal: its "caller" was interrupted, maybe on another stack.
	SONDE_RULE_SIGNAL = 1 << 1,
	/// A runtime made up the call, so the return address follows no call instruction.
	SONDE_RULE_INJECTED = 1 << 2,
	/// Worked out from the code, not read from a table.
	SONDE_RULE_INFERRED = 1 << 3,
};

struct sonde_rule {
	/// IS_REGISTER or IS_EXPRESSION.
	struct sonde_value_rule cfa;
	uint32_t flags;
	uint16_t return_register;
	uint16_t count;
	/// Callee-saved registers that are not listed keep their values. Stored rules end after
	/// `count` items.
	struct sonde_value_rule values[SONDE_MAX_REGISTERS];
};

static inline size_t sonde_rule_size(const struct sonde_rule *rule)
{
	return offsetof(struct sonde_rule, values) + rule->count * sizeof rule->values[0];
}

static inline void sonde_rule_set_cfa(struct sonde_rule *rule, unsigned source, int64_t offset)
{
	rule->cfa = (struct sonde_value_rule){ .kind = SONDE_VALUE_IS_REGISTER,
					       .source = (uint8_t)source,
					       .offset = offset };
}

static inline void sonde_rule_add(struct sonde_rule *rule, unsigned target,
				  enum sonde_value_kind kind, int64_t offset)
{
	rule->values[rule->count++] = (struct sonde_value_rule){ .kind = kind,
								 .target = (uint8_t)target,
								 .offset = offset };
}
