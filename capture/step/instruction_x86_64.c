#include "capture/step/instruction.h"

#include <capstone/capstone.h>
#include <stdlib.h>

struct uwf_disassembler {
	csh handle;
	cs_insn *decoded;
};

struct uwf_error *uwf_disassembler_create(struct uwf_disassembler **decoder_out)
{
	csh handle;
	cs_err failure = cs_open(CS_ARCH_X86, CS_MODE_64, &handle);
	if (failure)
		return uwf_error_hint(
			uwf_error_create("cannot decode instructions: %s", cs_strerror(failure)),
			"Install a Capstone that was built with x86 support.");
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	*decoder_out = uwf_alloc_copy(&(struct uwf_disassembler){handle, cs_malloc(handle)},
				      sizeof(struct uwf_disassembler));
	return NULL;
}

void uwf_disassembler_destroy(struct uwf_disassembler *disassembler)
{
	if (!disassembler)
		return;
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->handle);
	free(disassembler);
}

static enum uwf_instruction_kind classify(const struct uwf_disassembler *disassembler)
{
	enum { LEGACY_SYSCALL_VECTOR = 0x80 };
	const cs_insn *decoded = disassembler->decoded;
	switch (decoded->id) {
	case X86_INS_CALL:
		return UWF_INSTRUCTION_CALL;
	case X86_INS_RET:
		return UWF_INSTRUCTION_RETURN;
	case X86_INS_JMP:
		return UWF_INSTRUCTION_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return UWF_INSTRUCTION_BRANCH;
	case X86_INS_SYSCALL:
		return UWF_INSTRUCTION_SYSCALL;
	case X86_INS_INT:
		return decoded->bytes[decoded->size - 1] == LEGACY_SYSCALL_VECTOR
			       ? UWF_INSTRUCTION_SYSCALL
			       : UWF_INSTRUCTION_PLAIN;
	default:
		return cs_insn_group(disassembler->handle, decoded, CS_GRP_JUMP)
			       ? UWF_INSTRUCTION_BRANCH
			       : UWF_INSTRUCTION_PLAIN;
	}
}

struct uwf_instruction uwf_disassembler_decode(struct uwf_disassembler *disassembler,
					       const uint8_t *code, size_t size)
{
	uint64_t addr = 0;
	if (!size ||
	    !cs_disasm_iter(disassembler->handle, &code, &size, &addr, disassembler->decoded))
		return (struct uwf_instruction){0};
	const cs_insn *decoded = disassembler->decoded;
	enum uwf_instruction_kind kind = classify(disassembler);
	return (struct uwf_instruction){
		.kind = kind,
		.size = (uint8_t)decoded->size,
		.indirect = (kind == UWF_INSTRUCTION_CALL || kind == UWF_INSTRUCTION_JUMP) &&
			    decoded->detail->x86.operands[0].type != X86_OP_IMM,
		.copies = decoded->id == X86_INS_MOV || decoded->id == X86_INS_XCHG,
		.pushes_flags = decoded->id == X86_INS_PUSHFQ || decoded->id == X86_INS_PUSHF,
	};
}
