// A callback target that fails on every case, however little that holds.
#include "unwindfuzz.h"

#include <stdlib.h>

static void unwind(const struct uwf_snapshot *snapshot)
{
	uwf_frame_report(uwf_snapshot_pc(snapshot), 0);
	abort();
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target), .unwind = unwind};
