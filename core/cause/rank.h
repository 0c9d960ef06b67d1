/** The order in which findings deserve attention. */
#pragma once

#include "core/case.h"

enum { UWF_RANK_UNEDITED = 0 };

/**
 * A lower number comes first: unedited cases, plausible ones, corrupt ones, and last those that
 * spoil the handler's arguments. Within each, the likelier kind of edit leads, and then the fewer
 * edits. The numbers are only for comparing, and are never stored.
 */
uint32_t uwf_case_rank(const struct uwf_case *kase);
