/** Finds the table behind an indirect jump, so that a case which runs late is not missed. */
#pragma once

#include "fuzz/sweep/code/module.h"

/** A jump that a thread has just taken within one function. Offsets are ELF addresses. */
struct uwf_jump {
	struct uwf_disassembler *disassembler;
	struct uwf_swept_module *module;
	struct uwf_range function;
	/** As in struct uwf_instruction. */
	uint64_t table_addr;
	const struct uwf_regs *regs;
	uint64_t bias, target_offset;
};

/**
 * Calls @visit for each of the function's instructions that the table names, and returns whether
 * there is such a table. It must lie among data, hold the target that was taken, and belong to a
 * function that is instructions from end to end: a compiler's, which mixes no data into code.
 */
bool uwf_jump_table_each(const struct uwf_jump *jump, void (*visit)(void *context, uint64_t offset),
			 void *context);
