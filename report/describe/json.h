/** Cases and results in JSON. */
#pragma once

#include "core/case.h"
#include "fuzz/output/json_value.h"

json_t *uwf_describe_case_json(const struct uwf_case *kase);

/** Sets `verdict`, `signature`, `frames`, `fault` and what else the result has. */
void uwf_describe_result_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			      json_t *object);

/** The same without `frames`. */
void uwf_describe_verdict_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			       json_t *object);
