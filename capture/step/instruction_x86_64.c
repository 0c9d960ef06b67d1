#include "capture/step/instruction.h"

#include "core/arch/arch_x86_64.h"

#include <capstone/capstone.h>
#include <stdlib.h>

struct uwf_disassembler {
	csh handle;
	cs_insn *decoded;
};

/** glibc skips `lock` in this way while there is only one thread. */
bool uwf_instruction_follows_prefix(const uint8_t *end, size_t size_before)
{
	static const uint8_t prefixes[] = {0xf0, 0xf2, 0xf3, 0x66, 0x67, 0x2e, 0x3e, 0x64, 0x65};
	return size_before >= 3 && (end[-3] & 0xf0) == 0x70 && end[-2] == 1 &&
	       ((end[-1] & 0xf0) == 0x40 || memchr(prefixes, end[-1], sizeof(prefixes)));
}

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

static bool is_reg(const cs_x86_op *operand, x86_reg reg)
{
	return operand->type == X86_OP_REG && operand->reg == reg;
}

#define LETTERED(name, low, high)                                           \
	{                                                                   \
		X86_REG_R##name, X86_REG_E##name, X86_REG_##name, low, high \
	}
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

/** In DWARF's order: each register, and then its parts. */
static const x86_reg general_regs[][5] = {LETTERED(AX, X86_REG_AL, X86_REG_AH),
					  LETTERED(DX, X86_REG_DL, X86_REG_DH),
					  LETTERED(CX, X86_REG_CL, X86_REG_CH),
					  LETTERED(BX, X86_REG_BL, X86_REG_BH),
					  LETTERED(SI, X86_REG_SIL, X86_REG_INVALID),
					  LETTERED(DI, X86_REG_DIL, X86_REG_INVALID),
					  LETTERED(BP, X86_REG_BPL, X86_REG_INVALID),
					  LETTERED(SP, X86_REG_SPL, X86_REG_INVALID),
					  NUMBERED(8),
					  NUMBERED(9),
					  NUMBERED(10),
					  NUMBERED(11),
					  NUMBERED(12),
					  NUMBERED(13),
					  NUMBERED(14),
					  NUMBERED(15)};

static void note_push_or_pop(const cs_insn *decoded, bool pushes,
			     struct uwf_instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	instruction->stack_effect = UWF_STACK_ADJUSTS;
	instruction->sp_change = pushes ? -(int32_t)UWF_WORD_SIZE : (int32_t)UWF_WORD_SIZE;
	for (size_t reg = 0; x86->op_count && reg < UWF_COUNT(general_regs); reg++) {
		if (!is_reg(x86->operands, general_regs[reg][0]))
			continue;
		instruction->reg = (uint8_t)reg;
		instruction->stack_effect = pushes	     ? UWF_STACK_PUSHES
					    : reg == UWF_RSP ? UWF_STACK_LOADS
							     : UWF_STACK_POPS;
	}
}

/** For an instruction whose destination is sp. */
static void note_sp_write(const cs_insn *decoded, struct uwf_instruction *instruction)
{
	const cs_x86_op *source = &decoded->detail->x86.operands[1];
	bool is_sum = decoded->id == X86_INS_LEA && source->mem.index == X86_REG_INVALID;
	instruction->stack_effect = UWF_STACK_LOADS;
	if ((decoded->id == X86_INS_ADD || decoded->id == X86_INS_SUB) &&
	    source->type == X86_OP_IMM) {
		instruction->stack_effect = UWF_STACK_ADJUSTS;
		instruction->sp_change =
			(int32_t)(decoded->id == X86_INS_ADD ? source->imm : -source->imm);
	} else if (is_sum && (source->mem.base == X86_REG_RSP || source->mem.base == X86_REG_RBP)) {
		instruction->stack_effect =
			source->mem.base == X86_REG_RSP ? UWF_STACK_ADJUSTS : UWF_STACK_RESETS;
		instruction->sp_change = (int32_t)source->mem.disp;
	} else if (decoded->id == X86_INS_MOV && is_reg(source, X86_REG_RBP)) {
		instruction->stack_effect = UWF_STACK_RESETS;
	}
}

static void note_stack_effect(const cs_insn *decoded, struct uwf_instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	unsigned id = decoded->id;
	bool reads_sp = x86->op_count == 2 && is_reg(&x86->operands[1], X86_REG_RSP);
	if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ || id == X86_INS_POP || id == X86_INS_POPFQ)
		note_push_or_pop(decoded, id == X86_INS_PUSH || id == X86_INS_PUSHFQ, instruction);
	else if (id == X86_INS_LEAVE)
		instruction->stack_effect = UWF_STACK_LEAVES;
	else if (id == X86_INS_ENTER || (id == X86_INS_XCHG && reads_sp))
		instruction->stack_effect = UWF_STACK_LOADS;
	else if (id == X86_INS_MOV && reads_sp && is_reg(x86->operands, X86_REG_RBP))
		instruction->stack_effect = UWF_STACK_SETS_FP;
	else if (x86->op_count && is_reg(x86->operands, X86_REG_RSP) && id != X86_INS_CMP &&
		 id != X86_INS_TEST)
		note_sp_write(decoded, instruction);
	const x86_op_mem *place = &x86->operands->mem;
	instruction->stores_to_stack = id == X86_INS_MOV && x86->operands->type == X86_OP_MEM &&
				       place->base == X86_REG_RSP &&
				       place->index == X86_REG_INVALID;
	instruction->store_off = instruction->stores_to_stack ? (int32_t)place->disp : 0;
}

/** Capstone's own account of what is written has gaps, so only these are taken to be simple. */
static void note_writes(const struct uwf_disassembler *disassembler,
			struct uwf_instruction *instruction)
{
	static const x86_insn writing_nothing[] = {X86_INS_CMP, X86_INS_TEST, X86_INS_NOP,
						   X86_INS_ENDBR64, X86_INS_BT};
	static const x86_insn writing_first_operand[] = {
		X86_INS_MOV,	X86_INS_LEA,	   X86_INS_XOR,	   X86_INS_ADD,	   X86_INS_SUB,
		X86_INS_AND,	X86_INS_OR,	   X86_INS_MOVZX,  X86_INS_MOVSX,  X86_INS_MOVSXD,
		X86_INS_MOVABS, X86_INS_SHL,	   X86_INS_SHR,	   X86_INS_SAR,	   X86_INS_ROL,
		X86_INS_ROR,	X86_INS_NEG,	   X86_INS_NOT,	   X86_INS_INC,	   X86_INS_DEC,
		X86_INS_ADC,	X86_INS_SBB,	   X86_INS_SETE,   X86_INS_SETNE,  X86_INS_MOVD,
		X86_INS_MOVQ,	X86_INS_MOVUPS,	   X86_INS_MOVAPS, X86_INS_MOVDQU, X86_INS_MOVDQA,
		X86_INS_PXOR,	X86_INS_PUNPCKLQDQ};
	const cs_insn *decoded = disassembler->decoded;
	const cs_x86 *x86 = &decoded->detail->x86;
	instruction->is_simple = UWF_FIND(id, writing_nothing, UWF_COUNT(writing_nothing),
					  *id == (x86_insn)decoded->id);
	if (instruction->is_simple ||
	    !(UWF_FIND(id, writing_first_operand, UWF_COUNT(writing_first_operand),
		       *id == (x86_insn)decoded->id) ||
	      cs_insn_group(disassembler->handle, decoded, X86_GRP_CMOV) ||
	      (decoded->id == X86_INS_IMUL && x86->op_count > 1)))
		return;
	instruction->is_simple = true;
	instruction->stores = x86->operands->type == X86_OP_MEM;
	for (size_t reg = 0; reg < UWF_COUNT(general_regs); reg++)
		if (UWF_FIND(part, general_regs[reg], UWF_COUNT(*general_regs),
			     is_reg(x86->operands, *part)))
			instruction->written_regs = 1U << reg;
}

/** It was decoded at address 0. */
static void note_target(const cs_x86_op *target, struct uwf_instruction *instruction)
{
	instruction->indirect = target->type != X86_OP_IMM;
	if (!instruction->indirect)
		instruction->distance = target->imm;
	// `loop` counts in rcx, and `xbegin` sets rax.
	instruction->is_simple = !instruction->indirect;
	instruction->written_regs = 1U << UWF_RAX | 1U << UWF_RCX;
	if (target->type != X86_OP_MEM)
		return;
	instruction->has_fixed_slot = target->mem.base == X86_REG_RIP;
	instruction->table_addr =
		target->mem.base == X86_REG_INVALID ? (uint64_t)target->mem.disp : 0;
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
	struct uwf_instruction instruction = {
		.kind = kind,
		.size = (uint8_t)decoded->size,
		.copies = decoded->id == X86_INS_MOV || decoded->id == X86_INS_XCHG,
		.pushes_flags = decoded->id == X86_INS_PUSHFQ || decoded->id == X86_INS_PUSHF,
		.pops_flags = decoded->id == X86_INS_POPFQ || decoded->id == X86_INS_POPF,
		.traps = decoded->id == X86_INS_UD2 || decoded->id == X86_INS_HLT ||
			 decoded->id == X86_INS_INT3,
	};
	if (kind == UWF_INSTRUCTION_PLAIN) {
		note_stack_effect(decoded, &instruction);
		note_writes(disassembler, &instruction);
	} else if (kind != UWF_INSTRUCTION_RETURN && kind != UWF_INSTRUCTION_SYSCALL) {
		note_target(decoded->detail->x86.operands, &instruction);
	}
	return instruction;
}
