/** Reads what an x86-64 `cmp` is about to compare. */
#pragma once

#include "base/reader.h"
#include "core/arch/arch.h"

struct uwf_operand_reader;

/** NULL if Capstone has no x86 support. */
struct uwf_operand_reader *uwf_operand_reader_create(void);
void uwf_operand_reader_destroy(struct uwf_operand_reader *reader);

/** These look at the first instruction of @code. */
bool uwf_code_compares(struct uwf_operand_reader *reader, struct uwf_reader code);
bool uwf_code_branches_on_equality(struct uwf_operand_reader *reader, struct uwf_reader code);

struct uwf_compared {
	size_t size;
	uint64_t left, right;
	bool right_is_constant;
};

/** @regs are those of a thread at @code. Returns false if an operand cannot be read. */
bool uwf_operands_read(struct uwf_operand_reader *reader, struct uwf_reader code,
		       const struct uwf_regs *regs, int memory_fd,
		       struct uwf_compared *compared_out);
