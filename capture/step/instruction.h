/** What a machine instruction of this host does to the flow of control, and to the stack. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { UWF_INSTRUCTION_MAX_SIZE = 15 };

enum uwf_instruction_kind {
	UWF_INSTRUCTION_PLAIN,
	UWF_INSTRUCTION_CALL,
	UWF_INSTRUCTION_RETURN,
	UWF_INSTRUCTION_JUMP,
	/** A jump that depends on a condition. */
	UWF_INSTRUCTION_BRANCH,
	UWF_INSTRUCTION_SYSCALL,
};

enum uwf_stack_effect {
	UWF_STACK_UNCHANGED,
	/** These add `sp_change` to sp. The first two also save or restore `reg`. */
	UWF_STACK_PUSHES,
	UWF_STACK_POPS,
	UWF_STACK_ADJUSTS,
	/** It copies sp to the frame pointer. */
	UWF_STACK_SETS_FP,
	/** sp becomes the frame pointer plus `sp_change`. The second then pops the frame pointer.
	 */
	UWF_STACK_RESETS,
	UWF_STACK_LEAVES,
	/** It changes sp in any other way. */
	UWF_STACK_LOADS,
};

struct uwf_instruction {
	enum uwf_instruction_kind kind;
	/** 0 if the disassembler does not know it, which is never so for a transfer of control. */
	uint8_t size;
	/** A call or jump whose target comes from a register or from memory. */
	bool indirect;
	/** It copies a value. If it changes sp, that may be to another stack. */
	bool copies;
	/** It pushes the flags, where single-stepping shows. */
	bool pushes_flags;
	/** It pops them. Stepping that makes the kernel take the trap flag for the program's. */
	bool pops_flags;
	/** It always raises a signal. */
	bool traps;
	/** An indirect jump through one fixed word of memory, as in a PLT. */
	bool has_fixed_slot;
	/** For a direct call, jump or branch: from its own address to its target. */
	int64_t distance;
	/** For an indirect jump that holds the address of a table. Otherwise 0. */
	uint64_t table_addr;
	/** Calls and returns count as having none. `reg` is a DWARF number. */
	enum uwf_stack_effect stack_effect;
	int32_t sp_change;
	uint8_t reg;
	/** On x86-64: it copies a value to `store_off` bytes above sp. */
	bool stores_to_stack;
	int32_t store_off;
	/**
	 * On x86-64: it is a common one, whose size and effects are sure. It changes no general
	 * register but `written_regs`, which has a bit for each DWARF number, and no memory unless
	 * it `stores`. What a call does to the stack, and what its callee does, are left out.
	 */
	bool is_simple, stores;
	uint32_t written_regs;
};

/** Whether the code at @end is what remains of an instruction whose prefix a branch skips. */
bool uwf_instruction_follows_prefix(const uint8_t *end, size_t size_before);

struct uwf_disassembler;

UWF_CHECKED struct uwf_error *uwf_disassembler_create(struct uwf_disassembler **decoder_out);
void uwf_disassembler_destroy(struct uwf_disassembler *disassembler);

struct uwf_instruction uwf_disassembler_decode(struct uwf_disassembler *disassembler,
					       const uint8_t *code, size_t size);
