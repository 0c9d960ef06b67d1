/** The code that a signal handler returns to, and the frame that the kernel leaves for it. */
#pragma once

#include "core/snapshot.h"

struct uwf_trampoline {
	uint16_t machine;
	const char *code;
	size_t code_size;
	/** Where its last instruction, the system call, starts. */
	uint64_t syscall_off;
	/**
	 * A handler's sp points at a frame of this size. That starts with the trampoline's address,
	 * unless calls leave theirs in `link_reg`.
	 */
	uint64_t frame_size;
	unsigned link_reg;
	/** A mask of the registers that a walk may read from the frame, and their offsets. */
	uint64_t saved_regs;
	uint64_t (*reg_off)(unsigned reg);
	/** A word that unwinders need to find in the frame, and where. 0 if there is none. */
	uint64_t magic, magic_off;
};

/** NULL if the architecture has none that is known. */
const struct uwf_trampoline *uwf_trampoline_of(const struct uwf_arch *arch);

/** Its address in the recorded process, or 0. */
uint64_t uwf_trampoline_find(const struct uwf_snapshot *snapshot);
