/** Writes a native finding as one C program that needs only the library under test. */
#pragma once

#include "replay/runner.h"

/** Refuses a target or a verdict that such a program cannot show. */
UWF_CHECKED struct uwf_error *uwf_reproducer_check(const struct uwf_target_info *target,
						   const struct uwf_result *result);

/** @kase is a finding of @spec, and should be minimized: all its memory goes into the text. */
UWF_CHECKED struct uwf_error *uwf_reproducer_put(const struct uwf_case *kase,
						 const struct uwf_target_spec *spec,
						 struct uwf_bytes *out);
