// A callback target that shows captured memory: it reports the two words at the pc, then two at sp.
#include "unwindfuzz.h"

static void report_words(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	uint64_t words[2];
	if (uwf_snapshot_read(snapshot, addr, words, sizeof(words)) == UWF_MEM_PRESENT) {
		uwf_frame_report(words[0], 0);
		uwf_frame_report(words[1], 0);
	}
}

static void unwind(const struct uwf_snapshot *snapshot)
{
	report_words(snapshot, uwf_snapshot_pc(snapshot));
	report_words(snapshot, uwf_snapshot_sp(snapshot));
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "words", .unwind = unwind};
