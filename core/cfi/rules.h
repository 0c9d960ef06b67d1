/** Which unwind rules hold at a pc: one row of the table in DWARF 5, section 6.4.1. */
#pragma once

#include "core/cfi/fde.h"

enum uwf_cfi_rule_kind {
	/** The tables say nothing. Unwinders then take a callee-saved register to be unchanged. */
	UWF_RULE_UNSPECIFIED,
	UWF_RULE_UNDEFINED,
	UWF_RULE_SAME_VALUE,
	/** The value is saved at the CFA plus `offset`, or is that sum. */
	UWF_RULE_AT_OFFSET,
	UWF_RULE_IS_OFFSET,
	/** It is register `reg` plus `offset`. Only the CFA's rule can have an offset here. */
	UWF_RULE_REGISTER,
	/** It is saved at the result of `expression`, or is that result. */
	UWF_RULE_AT_EXPRESSION,
	UWF_RULE_IS_EXPRESSION,
};

struct uwf_cfi_rule {
	enum uwf_cfi_rule_kind kind;
	uint32_t reg;
	int64_t offset;
	/** The recorded addresses of a DWARF expression. */
	struct uwf_range expression;
};

struct uwf_cfi_rules {
	struct uwf_cfi_rule cfa;
	/** By DWARF number. Rules for higher numbers, which are vector registers, are dropped. */
	struct uwf_cfi_rule regs[UWF_REG_MAX];
	/** On aarch64: the return address carries a pointer authentication code. */
	bool return_is_signed;
};

struct uwf_cfi_row {
	/** The code around the pc to which these rules apply. */
	struct uwf_range range;
	struct uwf_cfi_rules rules;
	/** How many bytes of each entry's instructions it took to get here, without padding. */
	size_t cie_used_size, fde_used_size;
};

/**
 * The row for the pc with which uwf_cfi_find() filled in @cfi. Returns false if an instruction
 * before it is malformed, unknown or missing. The used sizes are set even then.
 */
bool uwf_cfi_row_find(const struct uwf_snapshot *snapshot, const struct uwf_cfi *cfi,
		      struct uwf_cfi_row *row);
