/** Prints records as `perf script` text, in the columns that magic-trace asks perf for. */
#pragma once

#include "base/bytes.h"
#include "core/branch/branch.h"

/**
 * Appends the lines of @record. They parse back to an equal record, but that a missing DSO becomes
 * "[unknown]", as perf has it, a line break in a name becomes a space, and a name that imitates
 * the columns around it may be split elsewhere.
 */
void uwf_perf_write(const struct uwf_branch_record *record, struct uwf_bytes *text);
