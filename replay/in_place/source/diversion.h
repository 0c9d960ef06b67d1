/** An rr diversion as a sandbox. */
#pragma once

#include "capture/rr/session.h"
#include "process/ptrace/sandbox.h"

/** The general registers of the thread at which @session has stopped. */
UWF_CHECKED struct uwf_error *uwf_diversion_read_regs(struct uwf_rr_session *session,
						      struct uwf_regs *regs_out);

/**
 * Diverts from where @session has stopped. Destroy the sandbox before the session is used again,
 * and then make the session seek, which ends the diversion.
 */
UWF_CHECKED struct uwf_error *uwf_diversion_create(struct uwf_rr_session *session,
						   uint64_t stubs_addr,
						   struct uwf_sandbox **sandbox_out);
