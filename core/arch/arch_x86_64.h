/** x86-64 register numbers, and the kernel's signal frame (arch/x86/include/asm/sigframe.h). */
#pragma once

#include "core/arch/arch.h"

enum uwf_x86_64_reg {
	UWF_RAX,
	UWF_RDX,
	UWF_RCX,
	UWF_RBX,
	UWF_RSI,
	UWF_RDI,
	UWF_RBP,
	UWF_RSP,
	UWF_R8,
	UWF_R9,
	UWF_R10,
	UWF_R11,
	UWF_R12,
	UWF_R13,
	UWF_R14,
	UWF_R15,
	UWF_RIP,
	UWF_EFLAGS,
	UWF_CS,
	UWF_SS,
	UWF_DS,
	UWF_ES,
	UWF_FS,
	UWF_GS,
	UWF_FS_BASE,
	UWF_GS_BASE,
	UWF_ORIG_RAX,
	UWF_ERR,
	UWF_TRAPNO,
	UWF_CR2,
	UWF_X86_64_REG_COUNT,
};

/** Bits of eflags. */
enum { UWF_X86_64_TRAP_FLAG = 0x100, UWF_X86_64_RESUME_FLAG = 0x10000 };

/** Offsets from the handler's return address, which starts the frame. */
enum {
	UWF_X86_64_FRAME_UCONTEXT = 8,
	UWF_X86_64_FRAME_STACK = 24,
	UWF_X86_64_FRAME_REGS = 48,
	UWF_X86_64_FRAME_SELECTORS = 192,
	UWF_X86_64_FRAME_ERR = 200,
	UWF_X86_64_FRAME_TRAPNO = 208,
	UWF_X86_64_FRAME_CR2 = 224,
	UWF_X86_64_FRAME_FPSTATE = 232,
	UWF_X86_64_FRAME_SIGINFO = 312,
	/** Alignment puts the extended state here, 16 bytes after the end of the siginfo. */
	UWF_X86_64_FRAME_SIZE = 456,
};

/** Offsets in the standard-format XSAVE area. */
enum {
	UWF_XSAVE_ST = 32,
	UWF_XSAVE_XMM = 160,
	UWF_XSAVE_RESERVED = 416,
	UWF_XSAVE_SOFTWARE = 464,
	UWF_XSAVE_HEADER = 512,
	UWF_XSAVE_YMM = 576,
	UWF_XSAVE_YMM_END = 832,
};

/**
 * Writes a signal frame for @addr, where @addr + UWF_X86_64_FRAME_SIZE is a multiple of 64. The
 * return address and the siginfo are left zero.
 */
void uwf_x86_64_build_signal_frame(const struct uwf_signal_frame *frame, uint64_t addr,
				   uint8_t *bytes);

size_t uwf_x86_64_signal_frame_size(const struct uwf_signal_frame *frame);
