/** Cheap substitutes for a failure's signature and cause, which are the same in every worker. */
#pragma once

#include "core/result.h"

/** Failures with the same key nearly always have the same signature and shape. */
uint64_t uwf_failure_key(const struct uwf_result *failure);

/**
 * Tells apart the functions whose tables may have caused @failure on @snapshot with no edits. It is
 * 0 if tables have no bearing on such a failure.
 */
uint64_t uwf_failure_suspects_key(const struct uwf_result *failure,
				  const struct uwf_snapshot *snapshot);
