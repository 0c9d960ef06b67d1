/** A finding's cause, in words and in JSON. */
#pragma once

#include "base/file.h"
#include "core/result.h"
#include "fuzz/output/json_value.h"

/** Null if there is no cause, as in a finding that an earlier release saved. */
json_t *uwf_describe_cause_json(const struct uwf_cause *cause);

/**
 * Such as "add_limbs, app+0x1132 to 0x1140, add.S:12". NULL if the cause is in no module. The
 * caller frees it.
 */
char *uwf_describe_cause_place(const struct uwf_cause *cause);

/** Appends a line with the id, the blame and the sentence, and one with the place, if known. */
void uwf_describe_cause(const struct uwf_cause *cause, struct uwf_strings *lines);

/**
 * Such as "Wrong unwind tables in add_limbs (app)". For a @failure with no cause, its signature.
 * The caller frees it.
 */
char *uwf_describe_title(const char *target, const struct uwf_result *failure);
