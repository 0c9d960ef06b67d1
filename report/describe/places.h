/** The names of the places that edits change, as `edit` takes them and `show` prints them. */
#pragma once

#include "core/snapshot.h"

/** Such as "pc", "[0x7ffd1230]", "zmm0.4" or "stack_room". The caller frees it. */
char *uwf_place_name(const struct uwf_arch *arch, const struct uwf_edit *edit);

/** "register", "memory" and so on, for JSON. */
const char *uwf_place_kind_name(const struct uwf_edit *edit);

/** Finds a place that has a fixed name: all but memory. Gives an edit of it, with no value yet. */
bool uwf_place_find(const struct uwf_arch *arch, const char *name, struct uwf_edit *edit_out);
