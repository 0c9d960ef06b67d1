#include "capture/rr/gdb_regs.h"

#include "base/text.h"
#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"

// Byte offsets, from the x86-64 target description that rr serves.
enum {
	G_ST = 164,
	G_X87_CONTROL = 244,
	G_XMM = 276,
	G_MXCSR = 532,
	G_YMM = 560,
	VECTORS_SIZE = 256
};

static bool field(struct uwf_reader hex, size_t off, size_t size, void *bytes)
{
	struct uwf_reader digits = uwf_reader_slice(hex, 2 * off, 2 * size);
	return !digits.failed && uwf_hex_decode((const char *)digits.data, size, bytes);
}

/** x0 to x30, sp and pc come in that order. A restarted system call changes the first nine. */
static bool match_aarch64(struct uwf_reader hex, const struct uwf_regs *regs)
{
	uint8_t word[UWF_WORD_SIZE];
	for (size_t reg = 9; reg <= UWF_AARCH64_PC; reg++)
		if (!field(hex, reg * sizeof(word), sizeof(word), word) ||
		    uwf_le_load(word, sizeof(word)) != regs->value[reg])
			return false;
	return true;
}

bool uwf_gdb_regs_match(const struct uwf_arch *arch, struct uwf_reader hex,
			const struct uwf_regs *regs)
{
	if (arch == &uwf_arch_aarch64)
		return match_aarch64(hex, regs);
	static const struct {
		uint8_t reg, position;
	} compared[] = {{UWF_RBX, 1}, {UWF_RDX, 3},  {UWF_RSI, 4},  {UWF_RDI, 5},  {UWF_RBP, 6},
			{UWF_RSP, 7}, {UWF_R12, 12}, {UWF_R13, 13}, {UWF_R14, 14}, {UWF_RIP, 16}};
	uint8_t word[UWF_WORD_SIZE];
	for (size_t i = 0; i < UWF_COUNT(compared); i++)
		if (!field(hex, compared[i].position * sizeof(word), sizeof(word), word) ||
		    uwf_le_load(word, sizeof(word)) != regs->value[compared[i].reg])
			return false;
	return arch == &uwf_arch_x86_64;
}

static bool fill_x87(struct uwf_reader hex, uint8_t *area)
{
	// Where FXSAVE keeps fctrl, fstat, ftag, fiseg, fioff, foseg, fooff and fop, and their
	// sizes.
	static const uint8_t places[8][2] = {{0, 2}, {2, 2},  {4, 2},  {12, 4},
					     {8, 4}, {20, 4}, {16, 4}, {6, 2}};
	for (size_t i = 0; i < 8; i++)
		if (!field(hex, G_X87_CONTROL + 4 * i, places[i][1], area + places[i][0]) ||
		    !field(hex, G_ST + 10 * i, 10, area + UWF_XSAVE_ST + 16 * i))
			return false;
	// gdb has two tag bits for each register, where FXSAVE has one that means "not empty".
	uint64_t tags = uwf_le_load(area + 4, 2), in_use = 0;
	for (unsigned i = 0; i < 8; i++)
		in_use |= (uint64_t)((tags >> 2 * i & 3) != 3) << i;
	uwf_le_store(area + 4, in_use, 2);
	return true;
}

void uwf_gdb_regs_xstate(const struct uwf_arch *arch, struct uwf_reader hex, struct uwf_bytes *out)
{
	// After pc come a 32-bit cpsr, v0 to v31, fpsr and fpcr.
	enum { G_AARCH64_VECTORS = (UWF_AARCH64_PC + 1) * UWF_WORD_SIZE + 4 };
	uint8_t area[UWF_XSAVE_YMM_END] = {0};
	if (arch == &uwf_arch_aarch64 && field(hex, G_AARCH64_VECTORS, UWF_FPSIMD_PADDING, area))
		uwf_bytes_put(out, area, UWF_FPSIMD_SIZE);
	if (arch != &uwf_arch_x86_64 || !fill_x87(hex, area) ||
	    !field(hex, G_MXCSR, 4, area + 24) ||
	    !field(hex, G_XMM, VECTORS_SIZE, area + UWF_XSAVE_XMM))
		return;
	bool has_ymm = field(hex, G_YMM, VECTORS_SIZE, area + UWF_XSAVE_YMM);
	area[UWF_XSAVE_SOFTWARE] = area[UWF_XSAVE_HEADER] = has_ymm ? 7 : 3;
	uwf_bytes_put(out, area, has_ymm ? UWF_XSAVE_YMM_END : UWF_XSAVE_YMM);
}
