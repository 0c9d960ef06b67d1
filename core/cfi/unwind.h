/** Applies unwind rules to a frame's registers, to give those of its caller. */
#pragma once

#include "core/cfi/expression.h"
#include "core/cfi/rules.h"

/** All that it takes to step out of one place in a function. */
struct uwf_unwind_rules {
	/** Holds the bytes of the rules' expressions. */
	const struct uwf_snapshot *tables;
	struct uwf_range function, row;
	unsigned return_column;
	bool is_signal_frame;
	struct uwf_cfi_rules rules;
};

/** Returns false if no FDE covers @pc or it cannot be read. `function` tells which: it is empty. */
bool uwf_unwind_rules_find(const struct uwf_snapshot *tables, uint64_t pc,
			   struct uwf_unwind_rules *rules_out);

/** Those of a function's first instruction, which the calling convention fixes. */
struct uwf_unwind_rules uwf_unwind_rules_at_entry(const struct uwf_snapshot *tables);

/** The register on which @rule rests, or from which its expression starts. Else UWF_REG_MAX. */
unsigned uwf_rule_base_reg(const struct uwf_snapshot *tables, const struct uwf_cfi_rule *rule);

enum uwf_caller_status {
	UWF_CALLER_FOUND,
	/** The rules say that there is none. */
	UWF_CALLER_NONE,
	/** As in enum uwf_value_status, for the CFA or the return address. */
	UWF_CALLER_UNKNOWN,
	UWF_CALLER_FAULTS,
};

struct uwf_caller {
	enum uwf_caller_status status;
	/** If found: pc, sp, and as many other registers as the rules tell. */
	struct uwf_regs regs;
	uint64_t fault_addr;
	/** If found: the callee-saved registers whose slots are unmapped. The first's is
	 * `fault_addr`. */
	uint64_t faulting_regs;
};

struct uwf_caller uwf_unwind(const struct uwf_unwind_rules *rules, const struct uwf_regs *regs,
			     struct uwf_word_reader memory);

static inline bool uwf_caller_has_value(const struct uwf_caller *caller, unsigned reg,
					uint64_t value)
{
	return uwf_regs_has(&caller->regs, reg) && caller->regs.value[reg] == value;
}

/**
 * Gives the first of sp, pc and the callee-saved registers that @truth knows, and for which the
 * rules have @said another value or an unmapped address. Returns false if there is none.
 */
bool uwf_caller_is_false(const struct uwf_arch *arch, const struct uwf_caller *said,
			 const struct uwf_regs *truth, unsigned *reg_out);
