// Reports one frame, except in every 5,000th run, which reports one more than the last such run.
#include "unwindfuzz.h"

enum { INTERVAL = 5000 };

static void unwind(const struct uwf_snapshot *snapshot)
{
	static unsigned run_count;
	run_count++;
	unsigned depth = run_count % INTERVAL ? 0 : run_count / INTERVAL;
	(void)snapshot;
	for (unsigned i = 0; i <= depth; i++)
		uwf_frame_report(i + 1, 0);
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target), .unwind = unwind};
