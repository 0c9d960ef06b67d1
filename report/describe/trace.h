/** Words and JSON for a case that is a branch trace. */
#pragma once

#include "core/case.h"

#include <jansson.h>

enum { UWF_RECORDS_SHOWN_MAX = 40 };

struct uwf_trace_counts {
	size_t record_count, error_count, thread_count, packets_size;
};

/** With the edits applied. */
struct uwf_trace_counts uwf_trace_count(const struct uwf_case *kase);

/** Such as "branch trace of 120 records". The caller frees these. */
char *uwf_trace_summary(const struct uwf_case *kase);
char *uwf_trace_edit_place(const struct uwf_edit *edit);
char *uwf_trace_edit_change(const struct uwf_edit *edit);

/** Sets `kind` in the @object of any case, and for a trace also `edits` and its counts. */
void uwf_trace_describe_json(const struct uwf_case *kase, json_t *object);

/** The first of its records as a decoder gets them, as an array of strings. */
json_t *uwf_trace_lines_json(const struct uwf_case *kase);
