/** Makes a regression case of a finding. */
#pragma once

#include "core/observer.h"
#include "replay/runner.h"

/**
 * Minimizes @kase, and puts back what a mended target is likely to read: the captured memory, and
 * the module pages that a whole walk needs. Without them, the fix would make the case incomplete.
 */
UWF_CHECKED struct uwf_error *uwf_promote(struct uwf_runner *runner, const struct uwf_case *kase,
					  const struct uwf_observer *observer,
					  struct uwf_case **promoted_out);
