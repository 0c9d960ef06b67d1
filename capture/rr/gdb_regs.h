/** The registers in a reply to gdb's `g` request. */
#pragma once

#include "core/arch/arch.h"

/** Whether the thread is where @regs say, judging by registers that a system call leaves alone. */
bool uwf_gdb_regs_match(const struct uwf_arch *arch, struct uwf_reader hex,
			const struct uwf_regs *regs);

/** Appends the extended state that the reply holds, which ends with the ymm registers. */
void uwf_gdb_regs_xstate(const struct uwf_arch *arch, struct uwf_reader hex, struct uwf_bytes *out);
