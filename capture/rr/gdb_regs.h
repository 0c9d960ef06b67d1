/** The registers in a reply to gdb's `g` request. */
#pragma once

#include "core/arch/arch.h"

/** gdb's number for a general register, pc or the flags. */
unsigned uwf_gdb_reg_number(const struct uwf_arch *arch, unsigned reg);

/** Sets those registers in @regs. Returns false if the reply lacks any. */
bool uwf_gdb_regs_read(const struct uwf_arch *arch, struct uwf_reader hex, struct uwf_regs *regs);
void uwf_gdb_regs_read_thread_pointer(const struct uwf_arch *arch, struct uwf_reader hex,
				      struct uwf_regs *regs);

/** Whether the thread is where @regs say, judging by registers that a system call leaves alone. */
bool uwf_gdb_regs_match(const struct uwf_arch *arch, struct uwf_reader hex,
			const struct uwf_regs *regs);

/** Appends the extended state that the reply holds, which ends with the ymm registers. */
void uwf_gdb_regs_xstate(const struct uwf_arch *arch, struct uwf_reader hex, struct uwf_bytes *out);
