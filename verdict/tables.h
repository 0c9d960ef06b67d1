/** Follows a program's unwind tables to the letter, and compares that with the truth. */
#pragma once

#include "core/cfi/unwind.h"
#include "verdict/walk.h"

struct uwf_table_frame {
	/** As in struct uwf_true_frame. */
	uint64_t pc, sp;
	bool interrupted;
	/** Empty if no FDE covers it. */
	struct uwf_range function;
	/** The register on which its CFA rests, or UWF_REG_MAX if that takes an expression. */
	unsigned cfa_reg;
	/** The same, but for an expression the register from which it starts. */
	unsigned base_reg;
	/** If that is callee-saved: one more than the index of the frame that had saved it, or 0.
	 */
	size_t saver_number;
	/** Its function saves the registers in which an exception is handed to a landing pad. */
	bool delivers_exceptions;
	bool is_signal_frame;
};

enum uwf_table_ending {
	/** At the last frame, the tables say that it is the outermost, or there are none. */
	UWF_TABLES_END,
	UWF_TABLES_ARE_MISSING,
	/** The last frame's pc is no code. */
	UWF_TABLES_LEAD_TO_NO_CODE,
	/** Stepping out of the last frame reads `fault_addr`, which is not mapped. */
	UWF_TABLES_LEAD_TO_FAULT,
	/** The last frame's caller is that frame again, or there are too many. */
	UWF_TABLES_LEAD_NOWHERE,
	/** The case lacks what the next step needs. */
	UWF_TABLES_ARE_UNKNOWN,
};

struct uwf_table_walk {
	/** At least one: the interrupted frame. */
	struct uwf_table_frame *frames;
	size_t count;
	enum uwf_table_ending ending;
	uint64_t fault_addr;
	/** What the tables say of the interrupted function's caller. */
	struct uwf_caller caller;
};

enum uwf_table_lookup {
	UWF_LOOKUP_EXACT,
	/** A common mistake: an interrupted pc is taken for a return address too. */
	UWF_LOOKUP_BEFORE_PC,
};

/** Tables that @view lacks are noted as its gap, for which it must have a place. */
void uwf_table_walk_init(struct uwf_table_walk *walk, const struct uwf_snapshot *view,
			 enum uwf_table_lookup lookup);
void uwf_table_walk_deinit(struct uwf_table_walk *walk);

/** An address inside the instruction that a frame is running. */
static inline uint64_t uwf_table_frame_addr(const struct uwf_table_frame *frame)
{
	return frame->pc - !frame->interrupted;
}

/** The innermost frame at which the tables do not give the true caller. */
struct uwf_table_fault {
	enum { UWF_TABLES_RIGHT, UWF_TABLES_MISSING, UWF_TABLES_WRONG } kind;
	/** If they are right: the last frame up to which that is known. */
	size_t index;
	/** For wrong ones: sp, pc or a callee-saved register, and its two values. */
	unsigned reg;
	uint64_t said, truth;
	/** The rules read the unmapped address `said`. */
	bool faults;
	/** The index of the first true frame that the walk misses because of it, or 0. */
	size_t missed_index;
};

struct uwf_table_fault uwf_table_fault_find(const struct uwf_table_walk *walk,
					    const struct uwf_snapshot *view);
