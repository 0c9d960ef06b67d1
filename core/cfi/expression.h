/** Evaluates the DWARF expressions of unwind rules: DWARF 5, section 2.5. */
#pragma once

#include "core/cfi/cursor.h"

/** A thread's memory, which may be that of a snapshot or of a stopped process. */
struct uwf_word_reader {
	enum uwf_mem_status (*read)(void *context, uint64_t addr, uint64_t *value_out);
	void *context;
};

/** Reads as a target would, so that a missing word is noted as the gap of @view. */
struct uwf_word_reader uwf_word_reader_of(const struct uwf_snapshot *view);

enum uwf_value_status {
	UWF_VALUE_KNOWN,
	/** It rests on an unknown register, uncaptured memory or an unknown operation. */
	UWF_VALUE_UNKNOWN,
	/** Computing it reads memory that is not mapped. The value is then that address. */
	UWF_VALUE_FAULTS,
};

struct uwf_value {
	enum uwf_value_status status;
	uint64_t value;
};

struct uwf_value uwf_value_load(struct uwf_word_reader memory, uint64_t addr);
struct uwf_value uwf_value_of_reg(const struct uwf_regs *regs, uint64_t reg, int64_t offset);

/** @tables holds the bytes at @expression. @cfa starts on the stack, unless it is NULL. */
struct uwf_value uwf_expression_evaluate(const struct uwf_snapshot *tables,
					 struct uwf_range expression, const uint64_t *cfa,
					 const struct uwf_regs *regs,
					 struct uwf_word_reader memory);
