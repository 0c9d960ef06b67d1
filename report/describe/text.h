/** Cases, addresses and results in words, as several verbs show them. */
#pragma once

#include "base/file.h"
#include "core/case.h"

/** Such as "main+0x1c (app+0x11f4)", "in [stack]" or "unmapped". The caller frees it. */
char *uwf_describe_addr(const struct uwf_snapshot *snapshot, uint64_t addr);

/** The same for one of @frames, and for a place in the target's own code. */
char *uwf_describe_frame(const struct uwf_snapshot *snapshot, const struct uwf_frame *frames,
			 size_t index);
char *uwf_describe_site(const struct uwf_site *site);

/** Appends lines on where the target was when it failed, and a sanitizer's report. */
void uwf_describe_target_stack(const struct uwf_result *result, struct uwf_strings *lines);

/** One sentence on a result that is not `ok`. The caller frees it. */
char *uwf_describe_outcome(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Such as "12 ok, 1 crash". The caller frees it. */
char *uwf_describe_verdict_counts(const uint64_t counts[UWF_VERDICT_COUNT]);
