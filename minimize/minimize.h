/** Shrinks a failing case, keeping its signature, its signal and its cause. */
#pragma once

#include "replay/runner.h"

/**
 * In a few runs, keeps only the pages that a program's own handler touches or, for another target,
 * the modules on the stack. The finding stays as it is if it does not then fail in the same way.
 */
UWF_CHECKED struct uwf_error *uwf_minimize_coarsely(struct uwf_runner *runner,
						    const struct uwf_observer *observer,
						    struct uwf_case **finding);

/**
 * Gives a finding that has been confirmed in fresh processes, and fails if @kase does not. When the
 * user interrupts, it gives the smallest one so far.
 */
UWF_CHECKED struct uwf_error *uwf_minimize(struct uwf_runner *runner, const struct uwf_case *kase,
					   const struct uwf_observer *observer,
					   struct uwf_case **small_out);
