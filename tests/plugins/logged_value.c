// A callback target that fails on one value alone, $FATAL_VALUE: as the pc, or as the frame
// pointer.
#include "unwindfuzz.h"

#include <stdlib.h>

static uint64_t fatal_value;

__attribute__((constructor)) static void read_value(void)
{
	const char *text = getenv("FATAL_VALUE");
	fatal_value = text ? strtoull(text, NULL, 0) : 0;
}

static void unwind(const struct uwf_snapshot *snapshot)
{
	// With no modules, this is a log's own snapshot, and the run is incomplete.
	struct uwf_module_info info = {.size = sizeof(info)};
	if (!uwf_snapshot_module(snapshot, 0, &info))
		return;
	if (uwf_snapshot_pc(snapshot) == fatal_value)
		__builtin_trap();
	uwf_frame_report(uwf_snapshot_pc(snapshot), 0);
	while (uwf_snapshot_fp(snapshot) == fatal_value && uwf_frame_report(fatal_value, 0))
		continue;
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "logged",
				      .flags = UWF_TARGET_STATELESS,
				      .unwind = unwind};
