/** An rr diversion as a puppet. */
#pragma once

#include "corpus/capture/rr_session.h"
#include "replay/in_place/puppet.h"

/** The general registers of the thread at which @session has stopped. */
UWF_CHECKED struct uwf_error *uwf_diverted_read_regs(struct uwf_rr_session *session,
						     struct uwf_regs *regs_out);

/**
 * Diverts from where @session has stopped. Destroy the puppet before the session is used again, and
 * then make the session seek, which ends the diversion.
 */
UWF_CHECKED struct uwf_error *uwf_diverted_create(struct uwf_rr_session *session,
						  uint64_t stubs_addr,
						  struct uwf_puppet **puppet_out);
