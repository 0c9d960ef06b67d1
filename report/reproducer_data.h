/** The end of a reproducer: the case's registers, modules and memory, as C. */
#pragma once

#include "core/case.h"

/** Appends @text so that it stays text in a C string or a comment. */
void uwf_reproducer_put_text(const char *text, struct uwf_bytes *out);

/** Defines set_context() and `recording`: see report/reproducer/template.c. */
void uwf_reproducer_put_data(const struct uwf_case *kase, struct uwf_bytes *out);
