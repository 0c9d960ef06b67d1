#include "fuzz/coverage/operands.h"

#include "base/file.h"
#include "core/arch/arch_x86_64.h"

#include <capstone/capstone.h>
#include <stdlib.h>

struct uwf_operand_reader {
	csh handle;
	cs_insn *decoded;
};

struct uwf_operand_reader *uwf_operand_reader_create(void)
{
	csh handle;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
		return NULL;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	struct uwf_operand_reader *reader = uwf_alloc(1, sizeof(*reader));
	*reader = (struct uwf_operand_reader){handle, cs_malloc(handle)};
	return reader;
}

void uwf_operand_reader_destroy(struct uwf_operand_reader *reader)
{
	if (!reader)
		return;
	cs_free(reader->decoded, 1);
	cs_close(&reader->handle);
	free(reader);
}

static unsigned decode(struct uwf_operand_reader *reader, struct uwf_reader code)
{
	uint64_t addr = 0;
	return code.size && cs_disasm_iter(reader->handle, &code.data, &code.size, &addr,
					   reader->decoded)
		       ? reader->decoded->id
		       : X86_INS_INVALID;
}

bool uwf_code_compares(struct uwf_operand_reader *reader, struct uwf_reader code)
{
	return decode(reader, code) == X86_INS_CMP;
}

bool uwf_code_branches_on_equality(struct uwf_operand_reader *reader, struct uwf_reader code)
{
	unsigned id = decode(reader, code);
	return id == X86_INS_JE || id == X86_INS_JNE;
}

#define LETTERED(x)                                                                              \
	{                                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H \
	}
#define NAMED(x)                                                        \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

/** The low bits of the value are the register's. No register at all counts as 0. */
static bool read_reg(const struct uwf_regs *regs, x86_reg name, uint64_t *value_out)
{
	enum { HIGH_BYTE = 4 };
	static const x86_reg in_dwarf_order[][HIGH_BYTE + 1] = {
		LETTERED(A),  LETTERED(D),  LETTERED(C),  LETTERED(B), NAMED(SI),    NAMED(DI),
		NAMED(BP),    NAMED(SP),    NUMBERED(8),  NUMBERED(9), NUMBERED(10), NUMBERED(11),
		NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15)};
	*value_out = 0;
	for (size_t reg = 0; name != X86_REG_INVALID && reg < UWF_COUNT(in_dwarf_order); reg++) {
		const x86_reg *part =
			UWF_FIND(item, in_dwarf_order[reg], HIGH_BYTE + 1, *item == name);
		if (!part)
			continue;
		*value_out = regs->value[reg] >> (part == &in_dwarf_order[reg][HIGH_BYTE] ? 8 : 0);
		return true;
	}
	return name == X86_REG_INVALID;
}

static bool read_operand(const cs_insn *decoded, const cs_x86_op *operand,
			 const struct uwf_regs *regs, int memory_fd, uint64_t *value_out)
{
	if (operand->type == X86_OP_REG)
		return read_reg(regs, operand->reg, value_out);
	*value_out = (uint64_t)operand->imm;
	if (operand->type == X86_OP_IMM)
		return true;
	const x86_op_mem *mem = &operand->mem;
	uint64_t base = regs->value[UWF_RIP] + decoded->size, index;
	return mem->segment == X86_REG_INVALID &&
	       (mem->base == X86_REG_RIP || read_reg(regs, mem->base, &base)) &&
	       read_reg(regs, mem->index, &index) &&
	       uwf_fd_read_at(memory_fd, value_out, uwf_min(operand->size, UWF_WORD_SIZE),
			      base + index * (uint64_t)mem->scale + (uint64_t)mem->disp);
}

bool uwf_operands_read(struct uwf_operand_reader *reader, struct uwf_reader code,
		       const struct uwf_regs *regs, int memory_fd,
		       struct uwf_compared *compared_out)
{
	if (!uwf_code_compares(reader, code))
		return false;
	const cs_x86_op *operands = reader->decoded->detail->x86.operands;
	uint64_t size = operands[0].size, left, right;
	if (!size || size > UWF_WORD_SIZE ||
	    !read_operand(reader->decoded, &operands[0], regs, memory_fd, &left) ||
	    !read_operand(reader->decoded, &operands[1], regs, memory_fd, &right))
		return false;
	uint64_t mask = UINT64_MAX >> (64 - 8 * size);
	*compared_out = (struct uwf_compared){size, left & mask, right & mask,
					      operands[1].type == X86_OP_IMM};
	return true;
}
