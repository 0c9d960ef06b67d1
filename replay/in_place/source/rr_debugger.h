/** gdb on a case from an rr trace. */
#pragma once

#include "replay/in_place/source/rr.h"

/** Runs `rr replay` in the foreground, and has gdb make the case's edits in a diversion. */
UWF_CHECKED struct uwf_error *uwf_rr_debug(const struct uwf_rr_source *source,
					   const struct uwf_case *kase,
					   const struct uwf_handler_entry *entry);
