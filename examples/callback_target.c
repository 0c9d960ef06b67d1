// A callback target: it reads a snapshot through unwindfuzz. Put your own walk in place of this
// one.
#include "unwindfuzz.h"

static void unwind(const struct uwf_snapshot *snapshot)
{
	uint64_t record[2] = {uwf_snapshot_fp(snapshot), uwf_snapshot_pc(snapshot)}, fp = 0;
	while (uwf_frame_report(record[1], 0) && record[0] > fp) {
		fp = record[0];
		if (uwf_snapshot_read(snapshot, fp, record, sizeof(record)) != UWF_MEM_PRESENT)
			break;
	}
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .flags = UWF_TARGET_NEEDS_FRAME_POINTERS, .unwind = unwind};
