// A correct callback target: it follows frame pointers, and only upwards.
#include "unwindfuzz.h"

static void unwind(const struct uwf_snapshot *snapshot)
{
	uint64_t record[2], fp = uwf_snapshot_fp(snapshot);
	uwf_frame_report(uwf_snapshot_pc(snapshot), 0);
	while (uwf_snapshot_read(snapshot, fp, record, sizeof(record)) == UWF_MEM_PRESENT &&
	       record[0] > fp) {
		uwf_frame_report(record[1], fp + sizeof(record));
		fp = record[0];
	}
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "checked", .unwind = unwind};
