/** A thread's registers, as a minidump holds them. */
#pragma once

#include "core/arch/arch.h"

/** Sets the registers that @context has, and appends its vector state in canonical form. */
void uwf_minidump_context_read(const struct uwf_arch *arch, struct uwf_reader context,
			       struct uwf_regs *regs, struct uwf_bytes *xstate);

/** Appends a context. An unknown register is written as 0. @xstate may be empty. */
void uwf_minidump_context_put(const struct uwf_arch *arch, const struct uwf_regs *regs,
			      struct uwf_reader xstate, struct uwf_bytes *out);
