/** Cases, addresses and results in words and in JSON, as several verbs show them. */
#pragma once

#include "core/case.h"

#include <jansson.h>

/** The start of the case's id. */
struct uwf_id_text uwf_describe_id(const struct uwf_case *kase);

/** Such as "main+0x1c (app+0x11f4)", "in [stack]" or "unmapped". The caller frees it. */
char *uwf_describe_addr(const struct uwf_snapshot *snapshot, uint64_t addr);

/** The same for one of @frames, and for a place in the target's own code. */
char *uwf_describe_frame(const struct uwf_snapshot *snapshot, const struct uwf_frame *frames,
			 size_t index);
char *uwf_describe_site(const struct uwf_site *site);

/** Such as "pc" or "[0x7ffd1230]". The caller frees it. */
char *uwf_describe_place(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit);

/** One sentence on a result that is not `ok`. The caller frees it. */
char *uwf_describe_outcome(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Such as "12 ok, 1 crash". The caller frees it. */
char *uwf_describe_verdict_counts(const uint64_t counts[UWF_VERDICT_COUNT]);

/** Indented lines. */
void uwf_describe_print_failure(const struct uwf_snapshot *snapshot,
				const struct uwf_result *result);
void uwf_describe_print_frames(const struct uwf_snapshot *snapshot,
			       const struct uwf_result *result);

json_t *uwf_describe_case_json(const struct uwf_case *kase);

/** Sets `verdict`, `signature`, `frames`, `fault` and what else the result has. */
void uwf_describe_result_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			      json_t *object);

/** The same without `frames`. */
void uwf_describe_verdict_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			       json_t *object);
