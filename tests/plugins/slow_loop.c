// Reports frames without end, and soon slowly. It aborts if it is allowed to go on for long.
#include "unwindfuzz.h"

#include <stdlib.h>
#include <unistd.h>

enum { QUICK_COUNT = 4096, ABORT_COUNT = 40000 };

static void unwind(const struct uwf_snapshot *snapshot)
{
	for (unsigned count = 0; uwf_frame_report(uwf_snapshot_pc(snapshot), 0); count++) {
		if (count > QUICK_COUNT)
			usleep(100);
		if (count == ABORT_COUNT)
			abort();
	}
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target), .unwind = unwind};
