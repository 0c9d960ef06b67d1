// The encodings are those of "Loads and Stores" in the Arm Architecture Reference Manual, C4.1.
#include "core/arch/arch_aarch64.h"

static uint64_t field(uint32_t instruction, unsigned low, unsigned count)
{
	return instruction >> low & ((1u << count) - 1);
}

static uint64_t signed_field(uint32_t instruction, unsigned low, unsigned count)
{
	uint64_t sign = UINT64_C(1) << (count - 1);
	return (field(instruction, low, count) ^ sign) - sign;
}

static bool is_vector(uint32_t instruction)
{
	return field(instruction, 26, 1);
}

static uint64_t pair_offset(uint32_t instruction)
{
	enum { POST_INDEXED = 1 };
	uint64_t width = field(instruction, 30, 2);
	uint64_t scale = 2 + (is_vector(instruction) ? width : width >> 1);
	return field(instruction, 23, 2) == POST_INDEXED
		       ? 0
		       : signed_field(instruction, 15, 7) << scale;
}

static uint64_t index_offset(uint32_t instruction, const struct uwf_regs *regs, uint64_t scale)
{
	enum { ZERO_REG = 31, UXTW = 2, SXTW = 6 };
	uint64_t reg = field(instruction, 16, 5), extension = field(instruction, 13, 3);
	uint64_t index = reg == ZERO_REG ? 0 : regs->value[reg];
	if (extension == UXTW || extension == SXTW)
		index = extension == UXTW ? (uint32_t)index : (uint64_t)(int64_t)(int32_t)index;
	return index << (field(instruction, 12, 1) ? scale : 0);
}

static uint64_t single_offset(uint32_t instruction, const struct uwf_regs *regs)
{
	enum { POST_INDEXED = 1, INDEXED = 2, QUAD_SCALE = 4 };
	bool is_quad = is_vector(instruction) && field(instruction, 23, 1);
	uint64_t scale = is_quad ? QUAD_SCALE : field(instruction, 30, 2);
	uint64_t form = field(instruction, 10, 2);
	if (field(instruction, 24, 1))
		return field(instruction, 10, 12) << scale;
	if (field(instruction, 21, 1))
		return form == INDEXED ? index_offset(instruction, regs, scale) : 0;
	return form == POST_INDEXED ? 0 : signed_field(instruction, 12, 9);
}

uint64_t uwf_aarch64_access_addr(uint32_t instruction, const struct uwf_regs *regs)
{
	enum { PAIR = 5, SINGLE = 7 };
	// Exclusive and structure accesses have a base and no offset.
	uint64_t addr = regs->value[field(instruction, 5, 5)], group = field(instruction, 27, 3);
	if (group == PAIR)
		addr += pair_offset(instruction);
	else if (group == SINGLE)
		addr += single_offset(instruction, regs);
	return field((uint32_t)(addr >> 32), 23, 1) ? addr : addr & ~UWF_AARCH64_TAG_MASK;
}
