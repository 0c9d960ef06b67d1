/** AArch64 register numbers, and the kernel's signal frame (arch/arm64/kernel/signal.c). */
#pragma once

#include "core/arch.h"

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
	UWF_AARCH64_FRAME_FAULT_ADDRESS = 304,
	/** x0 to x30, sp, pc and pstate. */
	UWF_AARCH64_FRAME_REGS = 312,
	/** Records that each start with a u32 magic and a u32 size. FPSIMD is the first. */
	UWF_AARCH64_FRAME_RECORDS = 592,
};

/** The extended state is a `user_fpsimd_state`: v0 to v31, fpsr, fpcr and padding. */
enum { UWF_FPSIMD_STATUS = 512, UWF_FPSIMD_PADDING = 520, UWF_FPSIMD_SIZE = 528 };
