/** A finding's cause, in words and in JSON. */
#pragma once

#include "core/cause/cause.h"
#include "report/describe/json_value.h"

/** Null if there is no cause, as in a finding that an earlier release saved. */
json_t *uwf_describe_cause_json(const struct uwf_cause *cause);

/**
 * Such as "add_limbs, app+0x1132 to 0x1140, add.S:12". NULL if the cause is in no module. The
 * caller frees it.
 */
char *uwf_describe_cause_place(const struct uwf_cause *cause);
