#include "core/arch/arch_x86_64.h"

#include <elf.h>
#include <signal.h>
#include <string.h>

enum {
	USER_CS = 0x33,
	// UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS
	UCONTEXT_FLAGS = 7,
	XSTATE_MAGIC1 = 0x46505853,
	XSTATE_MAGIC2 = 0x46505845,
	XSAVE_HEADER_SIZE = 64,
	XSAVE_X87 = 1,
	XSAVE_SSE = 2,
	XSAVE_AVX = 4,
	XSAVE_TILE_DATA = 1 << 18,
	TILE_DATA_SIZE = 8192,
};

static const char *const reg_names[UWF_X86_64_REG_COUNT] = {
	"rax", "rdx", "rcx", "rbx", "rsi",     "rdi",	  "rbp",      "rsp",	"r8",	  "r9",
	"r10", "r11", "r12", "r13", "r14",     "r15",	  "rip",      "eflags", "cs",	  "ss",
	"ds",  "es",  "fs",  "gs",  "fs_base", "gs_base", "orig_rax", "err",	"trapno", "cr2",
};

static const uint8_t user_regs_order[] = {
	UWF_R15,     UWF_R14,	   UWF_R13, UWF_R12, UWF_RBP,	 UWF_RBX, UWF_R11,
	UWF_R10,     UWF_R9,	   UWF_R8,  UWF_RAX, UWF_RCX,	 UWF_RDX, UWF_RSI,
	UWF_RDI,     UWF_ORIG_RAX, UWF_RIP, UWF_CS,  UWF_EFLAGS, UWF_RSP, UWF_SS,
	UWF_FS_BASE, UWF_GS_BASE,  UWF_DS,  UWF_ES,  UWF_FS,	 UWF_GS,
};

static const uint8_t sigcontext_order[] = {
	UWF_R8,	 UWF_R9,  UWF_R10, UWF_R11, UWF_R12, UWF_R13, UWF_R14, UWF_R15, UWF_RDI,
	UWF_RSI, UWF_RBP, UWF_RBX, UWF_RDX, UWF_RAX, UWF_RCX, UWF_RSP, UWF_RIP, UWF_EFLAGS,
};

static const struct {
	uint8_t reg, size;
	uint16_t off;
} sigcontext_others[] = {
	{UWF_CS, 2, UWF_X86_64_FRAME_SELECTORS}, {UWF_SS, 2, UWF_X86_64_FRAME_SELECTORS + 6},
	{UWF_ERR, 8, UWF_X86_64_FRAME_ERR},	 {UWF_TRAPNO, 8, UWF_X86_64_FRAME_TRAPNO},
	{UWF_CR2, 8, UWF_X86_64_FRAME_CR2},
};

static bool parse_user_regs(struct uwf_reader bytes, struct uwf_regs *regs_out)
{
	if (bytes.size != sizeof(user_regs_order) * UWF_WORD_SIZE)
		return false;
	*regs_out = (struct uwf_regs){0};
	for (size_t i = 0; i < sizeof(user_regs_order); i++)
		uwf_regs_set(regs_out, user_regs_order[i], uwf_reader_u64(&bytes));
	return true;
}

static struct uwf_reader frame_xstate(struct uwf_reader bytes, uint64_t off)
{
	// Without the magic, the CPU has no XSAVE and the area ends with the legacy part.
	uint64_t size = UWF_XSAVE_HEADER;
	if (uwf_reader_peek(bytes, off + UWF_XSAVE_SOFTWARE, 4) == XSTATE_MAGIC1)
		size = uwf_reader_peek(bytes, off + UWF_XSAVE_SOFTWARE + 16, 4);
	return uwf_reader_slice(bytes, off, uwf_min(size, UWF_XSTATE_MAX_SIZE));
}

static void read_signal_frame(struct uwf_reader bytes, struct uwf_signal_frame *frame_out)
{
	struct uwf_signal_frame frame = {
		.xstate = frame_xstate(bytes, UWF_X86_64_FRAME_SIZE),
		.xstate_addr = uwf_reader_peek(bytes, UWF_X86_64_FRAME_FPSTATE, 8)};
	for (size_t i = 0; i < sizeof(sigcontext_order); i++)
		uwf_regs_set(&frame.regs, sigcontext_order[i],
			     uwf_reader_peek(bytes, UWF_X86_64_FRAME_REGS + 8 * i, 8));
	UWF_EACH(sigcontext_other, sigcontext_others, UWF_COUNT(sigcontext_others))
		uwf_regs_set(&frame.regs, sigcontext_other->reg,
			     uwf_reader_peek(bytes, sigcontext_other->off, sigcontext_other->size));
	frame.signal_stack.start = uwf_reader_peek(bytes, UWF_X86_64_FRAME_STACK, 8);
	frame.signal_stack.size = uwf_reader_peek(bytes, UWF_X86_64_FRAME_STACK + 16, 8);
	if (!uwf_range_is_valid(frame.signal_stack))
		frame.signal_stack = (struct uwf_range){0};
	*frame_out = frame;
}

static bool parse_signal_frame(struct uwf_reader bytes, uint64_t addr,
			       struct uwf_signal_frame *frame_out)
{
	uint64_t xstate_off = uwf_reader_peek(bytes, UWF_X86_64_FRAME_FPSTATE, 8) - addr;
	if (xstate_off != UWF_X86_64_FRAME_SIZE || (addr + xstate_off) % 16 ||
	    bytes.size < UWF_X86_64_FRAME_SIZE ||
	    uwf_reader_peek(bytes, UWF_X86_64_FRAME_SELECTORS, 2) != USER_CS)
		return false;

	read_signal_frame(bytes, frame_out);
	return true;
}

/**
 * ptrace and cores give room for AMX's tiles, which come last, to every thread. A signal frame has
 * it only once the thread has used them (Documentation/arch/x86/xstate.rst).
 */
static bool has_unused_tiles(struct uwf_reader xstate)
{
	return xstate.size >= UWF_XSAVE_YMM_END + TILE_DATA_SIZE &&
	       uwf_reader_peek(xstate, UWF_XSAVE_SOFTWARE, 4) != XSTATE_MAGIC1 &&
	       uwf_reader_peek(xstate, UWF_XSAVE_SOFTWARE, 8) & XSAVE_TILE_DATA &&
	       !(uwf_reader_peek(xstate, UWF_XSAVE_HEADER, 8) & XSAVE_TILE_DATA);
}

/**
 * XSAVE does not write a component that is in its initial state, nor the reserved bytes, so they
 * hold whatever the stack held. Offsets past the ymm halves differ between CPUs, and are kept.
 */
static void clean_xstate(struct uwf_reader xstate, struct uwf_bytes *out)
{
	if (xstate.size < UWF_XSAVE_HEADER)
		return;
	bool drops_tiles = has_unused_tiles(xstate);
	size_t size = xstate.size - (drops_tiles ? TILE_DATA_SIZE : 0);
	uint8_t *area = memcpy(uwf_bytes_extend(out, size), xstate.data, size);
	memset(area + UWF_XSAVE_RESERVED, 0, UWF_XSAVE_HEADER - UWF_XSAVE_RESERVED);
	if (size < UWF_XSAVE_YMM)
		return;
	// A signal frame gives the enabled components after its magic, ptrace in its place.
	bool from_frame = uwf_reader_peek(xstate, UWF_XSAVE_SOFTWARE, 4) == XSTATE_MAGIC1;
	uint64_t enabled = uwf_reader_peek(xstate, UWF_XSAVE_SOFTWARE + (from_frame ? 8 : 0), 8);
	if (drops_tiles)
		enabled &= ~(uint64_t)XSAVE_TILE_DATA;
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, enabled, 8);
	memset(area + UWF_XSAVE_HEADER + 8, 0, XSAVE_HEADER_SIZE - 8);
	if (!(area[UWF_XSAVE_HEADER] & XSAVE_AVX))
		memset(area + UWF_XSAVE_YMM, 0, uwf_min(size, UWF_XSAVE_YMM_END) - UWF_XSAVE_YMM);
}

static size_t built_xstate_size(const struct uwf_signal_frame *frame)
{
	return uwf_max(frame->xstate.size, UWF_XSAVE_YMM);
}

size_t uwf_x86_64_signal_frame_size(const struct uwf_signal_frame *frame)
{
	return UWF_X86_64_FRAME_SIZE + built_xstate_size(frame) + 4;
}

static void build_xstate(const struct uwf_signal_frame *frame, uint8_t *area)
{
	size_t size = built_xstate_size(frame), given_size = frame->xstate.size;
	if (given_size)
		memcpy(area, frame->xstate.data, given_size);
	memset(area + given_size, 0, size - given_size);
	uint64_t enabled = uwf_le_load(area + UWF_XSAVE_SOFTWARE, 8) | XSAVE_X87 | XSAVE_SSE;
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, XSTATE_MAGIC1 | (uint64_t)(size + 4) << 32, 8);
	uwf_le_store(area + UWF_XSAVE_SOFTWARE + 8, enabled, 8);
	uwf_le_store(area + UWF_XSAVE_SOFTWARE + 16, size, 8);
	uwf_le_store(area + size, XSTATE_MAGIC2, 4);
}

void uwf_x86_64_build_signal_frame(const struct uwf_signal_frame *frame, uint64_t addr,
				   uint8_t *bytes)
{
	const uint64_t *value = frame->regs.value;
	memset(bytes, 0, UWF_X86_64_FRAME_SIZE);
	uwf_le_store(bytes + UWF_X86_64_FRAME_UCONTEXT, UCONTEXT_FLAGS, 8);
	uwf_le_store(bytes + UWF_X86_64_FRAME_STACK, frame->signal_stack.start, 8);
	uwf_le_store(bytes + UWF_X86_64_FRAME_STACK + 8, frame->signal_stack.size ? 0 : SS_DISABLE,
		     8);
	uwf_le_store(bytes + UWF_X86_64_FRAME_STACK + 16, frame->signal_stack.size, 8);
	for (size_t i = 0; i < sizeof(sigcontext_order); i++)
		uwf_le_store(bytes + UWF_X86_64_FRAME_REGS + 8 * i, value[sigcontext_order[i]], 8);
	UWF_EACH(sigcontext_other, sigcontext_others, UWF_COUNT(sigcontext_others))
		uwf_le_store(bytes + sigcontext_other->off, value[sigcontext_other->reg],
			     sigcontext_other->size);
	uwf_le_store(bytes + UWF_X86_64_FRAME_FPSTATE, addr + UWF_X86_64_FRAME_SIZE, 8);
	build_xstate(frame, bytes + UWF_X86_64_FRAME_SIZE);
}

const struct uwf_arch uwf_arch_x86_64 = {
	.name = "x86_64",
	.machine = EM_X86_64,
	.reg_names = reg_names,
	.reg_count = UWF_X86_64_REG_COUNT,
	.dwarf_reg_count = UWF_RIP + 1,
	.pc_reg = UWF_RIP,
	.sp_reg = UWF_RSP,
	.fp_reg = UWF_RBP,
	.thread_pointer_reg = UWF_FS_BASE,
	.fault_addr_reg = UWF_CR2,
	.red_zone_size = 128,
	.xstate_note = NT_X86_XSTATE,
	.user_end_addr = UINT64_C(1) << 47,
	.call_push_size = UWF_WORD_SIZE,
	.return_column = UWF_RIP,
	.preserved_regs = 1 << UWF_RBX | 1 << UWF_RBP | 0xf << UWF_R12,
	.syscall = "\x0f\x05",
	.syscall_size = 2,
	.syscall_number_reg = UWF_RAX,
	.breakpoint = "\xcc",
	.breakpoint_size = 1,
	.parse_user_regs = parse_user_regs,
	.parse_signal_frame = parse_signal_frame,
	.read_signal_frame = read_signal_frame,
	.restored_regs = (UINT64_C(1) << UWF_DS) - 1,
	.clean_xstate = clean_xstate,
};
