/** The code that a signal handler returns to, and the frame that the kernel leaves for it. */
#pragma once

#include "core/snapshot.h"

struct uwf_trampoline {
	uint16_t machine;
	const char *code;
	size_t code_size;
	/** Where its last instruction, the system call, starts. */
	uint64_t syscall_off;
	/** A handler's sp points at a frame of this size, with the trampoline's address first. */
	uint64_t frame_size;
	/** Where the frame holds each DWARF register. */
	const uint8_t *reg_offs;
};

/** NULL if the architecture has none that is known. */
const struct uwf_trampoline *uwf_trampoline_of(const struct uwf_arch *arch);

/** Its address in the recorded process, or 0. */
uint64_t uwf_trampoline_find(const struct uwf_snapshot *snapshot);
