#include "core/arch/arch_aarch64.h"

#include <elf.h>
#include <signal.h>
#include <string.h>

enum {
	USER_REG_COUNT = UWF_AARCH64_PSTATE + 1,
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

static void read_signal_frame(struct uwf_reader bytes, struct uwf_signal_frame *frame_out)
{
	struct uwf_signal_frame frame = {
		.xstate = uwf_aarch64_find_records(uwf_reader_slice(
			bytes, UWF_AARCH64_FRAME_RECORDS, bytes.size - UWF_AARCH64_FRAME_RECORDS))};
	parse_user_regs(
		uwf_reader_slice(bytes, UWF_AARCH64_FRAME_REGS, USER_REG_COUNT * UWF_WORD_SIZE),
		&frame.regs);
	uwf_regs_set(&frame.regs, UWF_AARCH64_FAULT_ADDRESS,
		     uwf_reader_peek(bytes, UWF_AARCH64_FRAME_FAULT_ADDRESS, 8));
	frame.signal_stack.start = uwf_reader_peek(bytes, UWF_AARCH64_FRAME_STACK, 8);
	frame.signal_stack.size = uwf_reader_peek(bytes, UWF_AARCH64_FRAME_STACK + 16, 8);
	if (!uwf_range_is_valid(frame.signal_stack))
		frame.signal_stack = (struct uwf_range){0};
	*frame_out = frame;
}

static bool parse_signal_frame(struct uwf_reader bytes, uint64_t addr,
			       struct uwf_signal_frame *frame_out)
{
	uint64_t pstate_off = UWF_AARCH64_FRAME_REGS + UWF_AARCH64_PSTATE * UWF_WORD_SIZE;
	// The kernel zeroes uc_flags and uc_link.
	if (addr % 16 || bytes.size < UWF_AARCH64_FRAME_RECORDS + UWF_FPSIMD_SIZE ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_RECORDS, 8) != UWF_FPSIMD_HEADER ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_UCONTEXT, 8) ||
	    uwf_reader_peek(bytes, UWF_AARCH64_FRAME_UCONTEXT + 8, 8) ||
	    uwf_reader_peek(bytes, pstate_off, 8) & PSTATE_MODE_MASK)
		return false;
	read_signal_frame(bytes, frame_out);
	return true;
}

size_t uwf_aarch64_signal_frame_size(const struct uwf_signal_frame *frame)
{
	return UWF_AARCH64_FRAME_RECORDS + uwf_aarch64_records_size(frame->xstate) +
	       UWF_AARCH64_FRAME_RECORD_SIZE;
}

void uwf_aarch64_build_signal_frame(const struct uwf_signal_frame *frame, uint64_t addr,
				    uint8_t *bytes)
{
	const uint64_t *value = frame->regs.value;
	size_t size = uwf_aarch64_signal_frame_size(frame);
	memset(bytes, 0, size);
	uwf_le_store(bytes + UWF_AARCH64_FRAME_STACK, frame->signal_stack.start, 8);
	uwf_le_store(bytes + UWF_AARCH64_FRAME_STACK + 8, frame->signal_stack.size ? 0 : SS_DISABLE,
		     8);
	uwf_le_store(bytes + UWF_AARCH64_FRAME_STACK + 16, frame->signal_stack.size, 8);
	uwf_le_store(bytes + UWF_AARCH64_FRAME_FAULT_ADDRESS, value[UWF_AARCH64_FAULT_ADDRESS], 8);
	for (size_t reg = 0; reg < USER_REG_COUNT; reg++)
		uwf_le_store(bytes + UWF_AARCH64_FRAME_REGS + UWF_WORD_SIZE * reg, value[reg], 8);
	uwf_aarch64_build_records(frame->xstate, addr + UWF_AARCH64_FRAME_RECORDS,
				  bytes + UWF_AARCH64_FRAME_RECORDS);
	uwf_le_store(bytes + size - UWF_AARCH64_FRAME_RECORD_SIZE, value[UWF_AARCH64_FP], 8);
	uwf_le_store(bytes + size - UWF_WORD_SIZE, value[UWF_AARCH64_LR], 8);
}

static void take_note(uint32_t type, struct uwf_reader body, struct uwf_regs *regs,
		      struct uwf_bytes *xstate)
{
	if (type == NT_ARM_TLS && body.size >= UWF_WORD_SIZE)
		uwf_regs_set(regs, UWF_AARCH64_TPIDR, uwf_reader_u64(&body));
	else if (type == NT_ARM_SVE)
		uwf_aarch64_take_sve_note(body, xstate);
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
	.fault_addr_reg = UWF_AARCH64_FAULT_ADDRESS,
	.red_zone_size = 0,
	.xstate_note = NT_PRFPREG,
	.user_end_addr = UINT64_C(1) << 48,
	.tag_mask = UWF_AARCH64_TAG_MASK,
	.signature_mask = UWF_AARCH64_SIGNATURE_MASK,
	.return_column = UWF_AARCH64_LR,
	// x19 to x29.
	.preserved_regs = 0x7ff << 19,
	.syscall = "\x01\0\0\xd4",
	.syscall_size = 4,
	.syscall_number_reg = 8,
	.breakpoint = "\0\0\x20\xd4",
	.breakpoint_size = 4,
	.more_notes = {NT_ARM_TLS, NT_ARM_SVE},
	.parse_user_regs = parse_user_regs,
	.parse_signal_frame = parse_signal_frame,
	.read_signal_frame = read_signal_frame,
	.restored_regs = (UINT64_C(1) << USER_REG_COUNT) - 1,
	.clean_xstate = uwf_aarch64_clean_xstate,
	.take_note = take_note,
};
