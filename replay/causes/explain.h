/** Establishes the cause of a failure. docs/reference/causes.md describes the method. */
#pragma once

#include "core/cause/edit_role.h"
#include "replay/causes/experiment.h"
#include "replay/targets.h"

/** Sets `cause` and `cause_gap` in @result, which is a failure of @target on @kase. */
UWF_CHECKED struct uwf_error *uwf_cause_explain(const struct uwf_target_info *target,
						const struct uwf_case *kase,
						struct uwf_experiment experiment,
						struct uwf_result *result);

/** The leading role among the edits that @failure needs. UWF_EDIT_ROLE_COUNT if its id does not
 * tell. */
enum uwf_edit_role uwf_cause_role(const struct uwf_result *failure);
