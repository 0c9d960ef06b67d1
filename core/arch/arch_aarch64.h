/** AArch64 register numbers, and the kernel's signal frame (arch/arm64/kernel/signal.c). */
#pragma once

#include "core/arch/xstate_aarch64.h"

/** xN is number N. */
enum uwf_aarch64_reg {
	UWF_AARCH64_X0,
	UWF_AARCH64_FP = 29,
	UWF_AARCH64_LR,
	UWF_AARCH64_SP,
	UWF_AARCH64_PC,
	UWF_AARCH64_PSTATE,
	UWF_AARCH64_TPIDR,
	UWF_AARCH64_FAULT_ADDRESS,
	UWF_AARCH64_REG_COUNT,
};

/** Offsets from the siginfo, which starts the frame. */
enum {
	UWF_AARCH64_FRAME_UCONTEXT = 128,
	UWF_AARCH64_FRAME_STACK = 144,
	UWF_AARCH64_FRAME_BLOCKED = 168,
	UWF_AARCH64_FRAME_FAULT_ADDRESS = 304,
	/** x0 to x30, sp, pc and pstate. */
	UWF_AARCH64_FRAME_REGS = 312,
	/** Records that each start with a u32 magic and a u32 size. FPSIMD is the first. */
	UWF_AARCH64_FRAME_RECORDS = 592,
	/** Records that do not fit run on past this. */
	UWF_AARCH64_FRAME_SIZE = UWF_AARCH64_FRAME_RECORDS + 4096,
	/** The interrupted x29 and x30, which the kernel puts just above the frame. */
	UWF_AARCH64_FRAME_RECORD_SIZE = 16,
};

/** The sigreturn trampoline: mov x8, #139; svc #0. Unwinders match these bytes. */
#define UWF_AARCH64_SIGRETURN "\x68\x11\x80\xd2\x01\0\0\xd4"
enum { UWF_AARCH64_SIGRETURN_SIZE = 8 };

/** With 48-bit addresses. Bit 55 tells the kernel's addresses from a process's. */
#define UWF_AARCH64_TAG_MASK (UINT64_C(0xff) << 56)
#define UWF_AARCH64_SIGNATURE_MASK (UINT64_C(0x7f) << 48)

/** How many bytes uwf_aarch64_build_signal_frame() writes. A multiple of 16. */
size_t uwf_aarch64_signal_frame_size(const struct uwf_signal_frame *frame);

/**
 * Writes the frame that the kernel would push at @addr, and the frame record that ends it. The
 * extended state is in canonical form, and the siginfo is left zero.
 */
void uwf_aarch64_build_signal_frame(const struct uwf_signal_frame *frame, uint64_t addr,
				    uint8_t *bytes);

/** The address that a load or a store uses, as the kernel would report it: without a tag. */
uint64_t uwf_aarch64_access_addr(uint32_t instruction, const struct uwf_regs *regs);
