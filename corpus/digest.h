/** Computes content ids. To seal an object is to set its id, after the last change to it. */
#pragma once

#include "core/case.h"

struct uwf_id uwf_digest(const void *data, size_t size);

enum { UWF_SHA1_SIZE = 20 };

/** Only for names that libFuzzer gives. */
void uwf_digest_sha1(const void *data, size_t size, uint8_t digest[UWF_SHA1_SIZE]);

void uwf_module_seal(struct uwf_module *module);

/** Its placements must have their `module_id`. */
void uwf_layout_seal(struct uwf_layout *layout);

/** Its layout must be sealed. */
void uwf_snapshot_seal(struct uwf_snapshot *snapshot);

/** Its snapshot's id, if it has no edits. */
struct uwf_id uwf_case_id(const struct uwf_case *kase);

/** The start of that, as people see it. */
struct uwf_id_text uwf_case_short_id(const struct uwf_case *kase);
