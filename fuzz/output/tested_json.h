/** struct uwf_tested as members of a summary or a history. docs/reference/json.md lists them. */
#pragma once

#include "verdict/tested.h"

#include <jansson.h>

/** Adds them to @object, and returns it. */
json_t *uwf_tested_put_json(const struct uwf_tested *tested, json_t *object);

/** Members that are missing count as 0. Returns false if one is not a count. */
bool uwf_tested_read_json(const json_t *object, struct uwf_tested *tested);
