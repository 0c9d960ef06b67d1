/** What the verbs say of a case that is a branch trace. */
#pragma once

#include "core/case.h"

/** The part of `show` that follows the edits and the failure. */
void uwf_trace_print(const struct uwf_case *kase);

/** An error if @kase is a trace, saying that @what needs a snapshot. */
UWF_CHECKED struct uwf_error *uwf_trace_refuse(const struct uwf_case *kase, const char *what);
