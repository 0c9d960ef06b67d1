/** Shrinks a failing case, keeping its signature, its signal and its cause. */
#pragma once

#include "replay/runner.h"

/**
 * For a finding of a program's own handler: keeps only the pages that the handler touches, which
 * takes a few runs. It stays as it is if it does not then fail in the same way.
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
