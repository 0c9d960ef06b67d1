// A walker of frame records that trusts none of them. It shows what a correct target looks like.
#include "unwindfuzz.h"

#include <elf.h>

// A register that is used for something else seldom points this close above sp.
#define FRAME_MAX_SIZE (UINT64_C(8) << 20)

static void unwind(const struct uwf_snapshot *snapshot)
{
	uint64_t sp = uwf_snapshot_sp(snapshot), fp = uwf_snapshot_fp(snapshot);
	// On aarch64, the bits above an address may hold its signature.
	uint64_t addr_mask =
		uwf_snapshot_machine(snapshot) == EM_AARCH64 ? UINT64_MAX >> 16 : UINT64_MAX;
	uint64_t record[2];
	uwf_frame_report(uwf_snapshot_pc(snapshot), sp);
	while (fp >= sp && fp - sp <= FRAME_MAX_SIZE && fp % sizeof(record[0]) == 0 &&
	       uwf_snapshot_read(snapshot, fp, record, sizeof(record)) == UWF_MEM_PRESENT &&
	       record[1]) {
		sp = fp + sizeof(record);
		fp = record[0];
		uwf_frame_report(record[1] & addr_mask, sp);
	}
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "frame-pointer",
	.flags = UWF_TARGET_STATELESS | UWF_TARGET_NEEDS_FRAME_POINTERS,
	.unwind = unwind,
};
