/** Takes the private data out of a case, keeping what a target makes of it. */
#pragma once

#include "replay/runner.h"

/**
 * Gives a case with the same verdict, signature, fault and frames, which is a finding if they are
 * a failure. Unlike minimizing, it gives nothing unless every byte was tried.
 */
UWF_CHECKED struct uwf_error *uwf_scrub(struct uwf_runner *runner, const struct uwf_case *kase,
					const struct uwf_observer *observer,
					struct uwf_case **scrubbed_out,
					enum uwf_verdict *verdict_out);
