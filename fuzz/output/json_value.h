/** The spelling of text and addresses in JSON. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/** A JSON string, or null for NULL. Bytes that are not UTF-8 become \xNN. */
json_t *uwf_json_text(const char *text);
json_t *uwf_json_addr(uint64_t addr);
