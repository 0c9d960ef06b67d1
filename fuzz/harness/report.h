/** Ends a harness on a confirmed failure, in a way that makes libFuzzer save the input. */
#pragma once

#include "fuzz/harness/referee.h"

/** Says what failed, and how to make a case of the artifact. */
void uwf_harness_announce(const struct uwf_kit *kit, const struct uwf_ruling *ruling);

/** The same, and then dies: of the crash itself, so that a sanitizer reports it, or by abort(). */
void uwf_harness_report(const struct uwf_kit *kit, const struct uwf_referee *referee)
	__attribute__((noreturn));
