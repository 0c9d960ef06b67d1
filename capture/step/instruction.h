/** What a machine instruction of this host does to the flow of control. */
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
};

struct uwf_disassembler;

UWF_CHECKED struct uwf_error *uwf_disassembler_create(struct uwf_disassembler **decoder_out);
void uwf_disassembler_destroy(struct uwf_disassembler *disassembler);

struct uwf_instruction uwf_disassembler_decode(struct uwf_disassembler *disassembler,
					       const uint8_t *code, size_t size);
