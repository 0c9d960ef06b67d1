/**
 * The worker, libFuzzer and a sanitizer all want the fatal signals. The worker has them while cases
 * run, since most faults are only pages to bring in, and the others when there is a crash to
 * report.
 */
#pragma once

#include "core/result.h"

#include <signal.h>

/** libc's own sigaction(). With handle_segv=2, a sanitizer's version ignores the call. */
int uwf_harness_sigaction(int signal, const struct sigaction *action, struct sigaction *old_out);

/** Swaps the handlers of the fatal signals with the other set, which at first is the defaults. */
void uwf_harness_swap_handlers(void);

/** Keeps libFuzzer's timer and the like off the target's stack, which may have no room. */
void uwf_harness_move_other_handlers(void);

/** When the target has that @fault at @pc, the other handlers get it. */
void uwf_harness_pass_on_crash(const struct uwf_fault *fault, uint64_t pc);
