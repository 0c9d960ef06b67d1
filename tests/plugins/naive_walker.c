// Follows frame pointers, and claims to work wherever there is CFI. Built with -DSHALLOW it stops
// after one frame instead, and with -DHONEST it says that it does.
#include "unwindfuzz.h"

static void unwind(const struct uwf_snapshot *snapshot)
{
	uint64_t record[2] = {uwf_snapshot_fp(snapshot), uwf_snapshot_pc(snapshot)}, fp = 0;
	while (uwf_frame_report(record[1], 0) && record[0] > fp) {
#ifdef HONEST
		uwf_walk_give_up();
#endif
#if defined(SHALLOW) || defined(HONEST)
		return;
#endif
		fp = record[0];
		if (uwf_snapshot_read(snapshot, fp, record, sizeof(record)) != UWF_MEM_PRESENT)
			break;
	}
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "naive",
				      .flags = UWF_TARGET_NEEDS_CFI,
				      .unwind = unwind};
