#include "corpus/minidump/context.h"

#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"

// Bits of a context's flags, which say what parts of it are filled in.
enum { CONTROL = 1, INTEGER = 2, AMD64_SEGMENTS = 4, AMD64_VECTORS = 8, ARM64_VECTORS = 4 };
#define AMD64_TAG UINT32_C(0x100000)
#define OLD_ARM64_TAG UINT32_C(0x80000000)

enum { AMD64_FLAGS = 48, AMD64_MXCSR = 52, AMD64_CS = 56, AMD64_FXSAVE = 256, AMD64_SIZE = 1232 };
enum { USER_CS = 0x33, FXSAVE_MXCSR = 24 };

static const struct slot {
	uint8_t reg, off, size, part;
} amd64_slots[] = {
	{UWF_CS, AMD64_CS, 2, CONTROL},	 {UWF_DS, 58, 2, AMD64_SEGMENTS},
	{UWF_ES, 60, 2, AMD64_SEGMENTS}, {UWF_FS, 62, 2, AMD64_SEGMENTS},
	{UWF_GS, 64, 2, AMD64_SEGMENTS}, {UWF_SS, 66, 2, CONTROL},
	{UWF_EFLAGS, 68, 4, CONTROL},	 {UWF_RAX, 120, 8, INTEGER},
	{UWF_RCX, 128, 8, INTEGER},	 {UWF_RDX, 136, 8, INTEGER},
	{UWF_RBX, 144, 8, INTEGER},	 {UWF_RSP, 152, 8, CONTROL},
	{UWF_RBP, 160, 8, INTEGER},	 {UWF_RSI, 168, 8, INTEGER},
	{UWF_RDI, 176, 8, INTEGER},	 {UWF_R8, 184, 8, INTEGER},
	{UWF_R9, 192, 8, INTEGER},	 {UWF_R10, 200, 8, INTEGER},
	{UWF_R11, 208, 8, INTEGER},	 {UWF_R12, 216, 8, INTEGER},
	{UWF_R13, 224, 8, INTEGER},	 {UWF_R14, 232, 8, INTEGER},
	{UWF_R15, 240, 8, INTEGER},	 {UWF_RIP, 248, 8, CONTROL},
};

static void read_amd64(struct uwf_reader context, struct uwf_regs *regs, struct uwf_bytes *xstate)
{
	uint64_t flags = uwf_reader_peek(context, AMD64_FLAGS, 4);
	// lldb fills the registers that are narrower than a word with ones.
	bool has_narrow = uwf_reader_peek(context, AMD64_CS, 2) == USER_CS;
	UWF_EACH(slot, amd64_slots, UWF_COUNT(amd64_slots)) {
		uint64_t value = uwf_reader_peek(context, slot->off, slot->size);
		// A signal frame lacks most selectors, and writers give 0 for those.
		bool is_real = slot->size == UWF_WORD_SIZE || (has_narrow && value);
		if (flags & slot->part && is_real && context.size >= AMD64_FXSAVE)
			uwf_regs_set(regs, slot->reg, value);
	}
	if (flags & AMD64_VECTORS)
		uwf_arch_x86_64.clean_xstate(
			uwf_reader_slice(context, AMD64_FXSAVE, UWF_XSAVE_HEADER), xstate);
}

static void put_amd64(const struct uwf_regs *regs, struct uwf_reader xstate, struct uwf_bytes *out)
{
	uint8_t context[AMD64_SIZE] = {0};
	uint32_t flags = AMD64_TAG | CONTROL | INTEGER | AMD64_SEGMENTS;
	UWF_EACH(slot, amd64_slots, UWF_COUNT(amd64_slots))
		uwf_le_store(context + slot->off, regs->value[slot->reg], slot->size);
	if (xstate.size >= UWF_XSAVE_HEADER) {
		flags |= AMD64_VECTORS;
		memcpy(context + AMD64_FXSAVE, xstate.data, UWF_XSAVE_RESERVED);
		memcpy(context + AMD64_MXCSR, xstate.data + FXSAVE_MXCSR, 4);
	}
	uwf_le_store(context + AMD64_FLAGS, flags, 4);
	uwf_bytes_put(out, context, sizeof(context));
}

/** In both forms, the flags come first, and x0 to x30, sp and pc from ARM64_REGS on. */
enum { ARM64_REGS = 8, ARM64_REGS_END = 272, OLD_ARM64_SIZE = 796 };
static const struct arm64_form {
	uint16_t pstate, vectors, fpsr, fpcr;
} crashpad_form = {4, 272, 788, 784}, old_form = {272, 284, 276, 280};

static void read_arm64(struct uwf_reader context, struct uwf_regs *regs, struct uwf_bytes *xstate)
{
	uint64_t flags = uwf_reader_peek(context, 0, 4);
	const struct arm64_form *form = flags & OLD_ARM64_TAG ? &old_form : &crashpad_form;
	// The old form has no separate flag for these.
	bool has_control = flags & (form == &old_form ? INTEGER : CONTROL);
	if (context.size < ARM64_REGS_END + 4)
		return;
	for (unsigned reg = 0; reg <= UWF_AARCH64_PC; reg++)
		if (reg >= UWF_AARCH64_FP ? has_control : flags & INTEGER)
			uwf_regs_set(regs, reg,
				     uwf_reader_peek(context, ARM64_REGS + reg * UWF_WORD_SIZE, 8));
	if (has_control)
		uwf_regs_set(regs, UWF_AARCH64_PSTATE, uwf_reader_peek(context, form->pstate, 4));
	struct uwf_reader vectors = uwf_reader_slice(context, form->vectors, UWF_FPSIMD_STATUS);
	if (!(flags & ARM64_VECTORS) || !vectors.size)
		return;
	uwf_bytes_put(xstate, vectors.data, vectors.size);
	uwf_bytes_put_u32(xstate, (uint32_t)uwf_reader_peek(context, form->fpsr, 4));
	uwf_bytes_put_u32(xstate, (uint32_t)uwf_reader_peek(context, form->fpcr, 4));
	uwf_bytes_put_u64(xstate, 0);
}

/** The old form, which lldb reads. */
static void put_arm64(const struct uwf_regs *regs, struct uwf_reader xstate, struct uwf_bytes *out)
{
	uint8_t context[OLD_ARM64_SIZE] = {0};
	uint32_t flags = OLD_ARM64_TAG | INTEGER;
	for (unsigned reg = 0; reg <= UWF_AARCH64_PC; reg++)
		uwf_le_store(context + ARM64_REGS + reg * UWF_WORD_SIZE, regs->value[reg], 8);
	uwf_le_store(context + old_form.pstate, regs->value[UWF_AARCH64_PSTATE], 4);
	if (xstate.size >= UWF_FPSIMD_SIZE) {
		flags |= ARM64_VECTORS;
		memcpy(context + old_form.vectors, xstate.data, UWF_FPSIMD_STATUS);
		memcpy(context + old_form.fpsr, xstate.data + UWF_FPSIMD_STATUS, 8);
	}
	uwf_le_store(context, flags, 4);
	uwf_bytes_put(out, context, OLD_ARM64_SIZE);
}

void uwf_minidump_context_read(const struct uwf_arch *arch, struct uwf_reader context,
			       struct uwf_regs *regs, struct uwf_bytes *xstate)
{
	(arch == &uwf_arch_x86_64 ? read_amd64 : read_arm64)(context, regs, xstate);
}

void uwf_minidump_context_put(const struct uwf_arch *arch, const struct uwf_regs *regs,
			      struct uwf_reader xstate, struct uwf_bytes *out)
{
	(arch == &uwf_arch_x86_64 ? put_amd64 : put_arm64)(regs, xstate, out);
}
