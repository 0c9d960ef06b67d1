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
	G_FS_BASE = 544,
	G_YMM = 560,
	VECTORS_SIZE = 256
};

static bool field(struct uwf_reader hex, size_t off, size_t size, void *bytes)
{
	struct uwf_reader digits = uwf_reader_slice(hex, 2 * off, 2 * size);
	return !digits.failed && uwf_hex_decode((const char *)digits.data, size, bytes);
}

unsigned uwf_gdb_reg_number(const struct uwf_arch *arch, unsigned reg)
{
	static const uint8_t x86_64_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
	return arch == &uwf_arch_x86_64 && reg < UWF_COUNT(x86_64_numbers) ? x86_64_numbers[reg]
									   : reg;
}

static bool read_reg(struct uwf_reader hex, size_t off, size_t size, unsigned reg,
		     struct uwf_regs *regs)
{
	uint8_t word[UWF_WORD_SIZE];
	if (!field(hex, off, size, word))
		return false;
	uwf_regs_set(regs, reg, uwf_le_load(word, size));
	return true;
}

bool uwf_gdb_regs_read(const struct uwf_arch *arch, struct uwf_reader hex, struct uwf_regs *regs)
{
	// The flags follow pc, and have 32 bits.
	for (unsigned reg = 0; reg <= arch->pc_reg + 1; reg++)
		if (!read_reg(hex, uwf_gdb_reg_number(arch, reg) * UWF_WORD_SIZE,
			      reg > arch->pc_reg ? 4 : UWF_WORD_SIZE, reg, regs))
			return false;
	return true;
}

void uwf_gdb_regs_read_thread_pointer(const struct uwf_arch *arch, struct uwf_reader hex,
				      struct uwf_regs *regs)
{
	if (arch == &uwf_arch_x86_64)
		read_reg(hex, G_FS_BASE, UWF_WORD_SIZE, UWF_FS_BASE, regs);
}

bool uwf_gdb_regs_match(const struct uwf_arch *arch, struct uwf_reader hex,
			const struct uwf_regs *regs)
{
	// A restarted system call changes the others.
	uint64_t compared = arch == &uwf_arch_aarch64
				    ? (UINT64_C(1) << (UWF_AARCH64_PC + 1)) - (1 << 9)
				    : 1 << UWF_RDX | 0x1f << UWF_RBX | 7 << UWF_R12 | 1 << UWF_RIP;
	struct uwf_regs now = {0};
	if (!uwf_gdb_regs_read(arch, hex, &now))
		return false;
	for (unsigned reg = 0; reg <= arch->pc_reg; reg++)
		if (compared >> reg & 1 && now.value[reg] != regs->value[reg])
			return false;
	return true;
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
