/** Words and JSON for a case that is a branch trace. */
#pragma once

#include "core/case.h"

#include <jansson.h>

/** Such as "branch trace of 120 records". The caller frees these. */
char *uwf_trace_summary(const struct uwf_case *kase);
char *uwf_trace_edit_place(const struct uwf_edit *edit);
char *uwf_trace_edit_change(const struct uwf_edit *edit);

/** Sets `kind` in the @object of any case, and for a trace also `edits` and its counts. */
void uwf_trace_describe_json(const struct uwf_case *kase, json_t *object);

/** The first of its records as a decoder gets them, as an array of strings. */
json_t *uwf_trace_lines_json(const struct uwf_case *kase);

/** The part of `show` that follows the edits and the failure. */
void uwf_trace_print(const struct uwf_case *kase);

/** An error if @kase is a trace, saying that @what needs a snapshot. */
UWF_CHECKED struct uwf_error *uwf_trace_refuse(const struct uwf_case *kase, const char *what);
