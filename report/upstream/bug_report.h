/** One finding as Markdown, to paste into the tracker of the code at fault. */
#pragma once

#include "core/case.h"

/** It asks dpkg for versions, and runs nothing that @kase holds. */
UWF_CHECKED struct uwf_error *uwf_bug_report_put(struct uwf_bytes *out,
						 const struct uwf_case *kase);
