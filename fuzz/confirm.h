/** Confirms a campaign's failure, with no edit that would give it a worse rank than it deserves. */
#pragma once

#include "replay/runner.h"

/**
 * As uwf_runner_confirm(), but the copy loses the edits that are less likely than those to which
 * its cause is due, which is all of them unless the blame is `edit`. It also loses its corrupt
 * edits if it fails without them.
 */
UWF_CHECKED struct uwf_error *uwf_confirm_mildest(struct uwf_runner *runner,
						  const struct uwf_case *kase,
						  struct uwf_case **copy_out,
						  enum uwf_verdict *verdict_out);
