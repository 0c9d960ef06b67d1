#include "core/arch_aarch64.h"

#include <elf.h>

enum {
	USER_REG_COUNT = UWF_AARCH64_PSTATE + 1,
	FPSIMD_MAGIC = 0x46508001,
	RECORD_HEADER_SIZE = 8,
	// The exception level and the AArch32 bit, which are all clear in 64-bit user code.
	PSTATE_MODE_MASK = 0x1f,
};

static const char *const reg_names[UWF_AARCH64_REG_COUNT] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	    "x7",    "x8",
	"x9",  "x10", "x11", "x12", "x13", "x14", "x15",    "x16",   "x17",
	"x18", "x19", "x20", "x21", "x22", "x23", "x24",    "x25",   "x26",
	"x27", "x28", "x29", "x30", "sp",  "pc",  "pstate", "tpidr", "fault_address",
};

static bool parse_user_regs(struct uwf_reader bytes, struct uwf_regs *regs_out)
{
	if (bytes.size != USER_REG_COUNT * UWF_WORD_SIZE)
		return false;
	*regs_out = (struct uwf_regs){0};
	for (unsigned reg = 0; reg < USER_REG_COUNT; reg++)
		uwf_regs_set(regs_out, reg, uwf_reader_u64(&bytes));
	return true;
}

static bool parse_signal_frame(struct uwf_reader bytes, uint64_t addr,
			       struct uwf_signal_frame *frame_out)
{
	// The kernel zeroes uc_flags and uc_link.
	if (addr % 16 || bytes.size < UWF_AARCH64_FRAME_RECORDS + UWF_FPSIMD_SIZE ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_RECORDS, 4) != FPSIMD_MAGIC ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_RECORDS + 4, 4) != UWF_FPSIMD_SIZE ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_UCONTEXT, 8) ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_UCONTEXT + 8, 8))
		return false;

	struct uwf_signal_frame frame = {
		.xstate = uwf_reader_slice(bytes, UWF_AARCH64_FRAME_RECORDS + RECORD_HEADER_SIZE,
					   UWF_FPSIMD_SIZE - RECORD_HEADER_SIZE)};
	parse_user_regs(
		uwf_reader_slice(bytes, UWF_AARCH64_FRAME_REGS, USER_REG_COUNT * UWF_WORD_SIZE),
		&frame.regs);
	if (frame.regs.value[UWF_AARCH64_PSTATE] & PSTATE_MODE_MASK)
		return false;
	uwf_regs_set(&frame.regs, UWF_AARCH64_FAULT_ADDRESS,
		     uwf_reader_peek(bytes, UWF_AARCH64_FRAME_FAULT_ADDRESS, 8));
	frame.signal_stack.start = uwf_reader_peek(bytes, UWF_AARCH64_FRAME_STACK, 8);
	frame.signal_stack.size = uwf_reader_peek(bytes, UWF_AARCH64_FRAME_STACK + 16, 8);
	if (!uwf_range_is_valid(frame.signal_stack))
		frame.signal_stack = (struct uwf_range){0};
	*frame_out = frame;
	return true;
}

/** ptrace and cores put fpsr and fpcr after the vectors. A frame has them first, and no padding. */
static void clean_xstate(struct uwf_reader xstate, struct uwf_bytes *out)
{
	bool from_frame = xstate.size == UWF_FPSIMD_PADDING;
	if (!from_frame && xstate.size != UWF_FPSIMD_SIZE)
		return;
	uwf_bytes_put(out, xstate.data + (from_frame ? 8 : 0), UWF_FPSIMD_STATUS);
	uwf_bytes_put_u64(out, uwf_reader_peek(xstate, from_frame ? 0 : UWF_FPSIMD_STATUS, 8));
	uwf_bytes_put_u64(out, 0);
}

const struct uwf_arch uwf_arch_aarch64 = {
	.name = "aarch64",
	.machine = EM_AARCH64,
	.reg_names = reg_names,
	.reg_count = UWF_AARCH64_REG_COUNT,
	.dwarf_reg_count = UWF_AARCH64_SP + 1,
	.pc_reg = UWF_AARCH64_PC,
	.sp_reg = UWF_AARCH64_SP,
	.fp_reg = UWF_AARCH64_FP,
	.thread_pointer_reg = UWF_AARCH64_TPIDR,
	.red_zone_size = 0,
	.xstate_note = NT_PRFPREG,
	.user_end_addr = UINT64_C(1) << 48,
	.parse_user_regs = parse_user_regs,
	.parse_signal_frame = parse_signal_frame,
	.clean_xstate = clean_xstate,
};
