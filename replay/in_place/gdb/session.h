/** gdb on a case that holds its own process, on this process's terminal. */
#pragma once

#include "core/case.h"
#include "replay/in_place/copy/copy.h"

/** @copy is of @kase. Returns when the user has left gdb. */
UWF_CHECKED struct uwf_error *uwf_gdb_session_hold(struct uwf_copy *copy,
						   const struct uwf_case *kase,
						   const struct uwf_target_spec *spec);
