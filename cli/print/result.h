/** Prints failures and call stacks, as indented lines. */
#pragma once

#include "base/file.h"
#include "core/result.h"

#include <jansson.h>

void uwf_print_indented(const struct uwf_strings *lines);

void uwf_print_failure(const struct uwf_snapshot *snapshot, const struct uwf_result *result);
void uwf_print_frames(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** For a snapshot that has no true stack, these give nothing and null. */
void uwf_true_stack_print(const struct uwf_snapshot *snapshot);
json_t *uwf_true_stack_json(const struct uwf_snapshot *snapshot);
void uwf_print_cause(const struct uwf_cause *cause);
