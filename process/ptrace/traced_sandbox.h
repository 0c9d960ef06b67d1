/** Sandboxes that this process traces itself. */
#pragma once

#include "process/ptrace/sandbox.h"

/** Takes over an adopted process, whatever happens. Its signal mask becomes empty. */
UWF_CHECKED struct uwf_error *uwf_traced_create(struct uwf_tracee *process, uint64_t stubs_addr,
						struct uwf_sandbox **sandbox_out);

/** A new process with nothing mapped but the stubs, and no descriptors. */
UWF_CHECKED struct uwf_error *uwf_traced_create_empty(uint64_t stubs_addr,
						      struct uwf_sandbox **sandbox_out);
