/** Ends a harness on a confirmed failure, in a way that makes libFuzzer save the input. */
#pragma once

#include "fuzz/shared_state.h"

/**
 * The failure is the result in @confirmed, of the input in @shared. The harness dies of the crash
 * itself, so that a sanitizer reports it, or else prints the target's stack and aborts.
 */
void uwf_harness_report(const struct uwf_control *confirmed, const struct uwf_shared_state *shared)
	__attribute__((noreturn));
