/** The part of a finding's page that shows a branch trace. */
#pragma once

#include "core/case.h"

/** Adds nothing for a snapshot. */
void uwf_html_put_trace(struct uwf_bytes *out, const struct uwf_case *kase);
