/** One run of a handler under gdb's control, contained as every other run is. */
#pragma once

#include "replay/in_place/copy/copy.h"

/** Takes @fd, a connection to gdb. Returns when the run is over, or gdb has left. */
UWF_CHECKED struct uwf_error *uwf_gdb_run(struct uwf_copy *copy, const struct uwf_edits *edits,
					  const struct uwf_target_spec *limits, int fd);
