/** gdb commands that make the real program fail as a finding does, with no part of unwindfuzz. */
#pragma once

#include "core/case.h"

/**
 * NULL if a signal alone cannot do that: the failure needs an edit, or its target is no library
 * that a handler calls. Of the case's text it has only letters and digits. The caller frees it.
 */
char *uwf_gdb_script(const struct uwf_case *kase);
