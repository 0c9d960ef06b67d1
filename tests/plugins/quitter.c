// A target that ends its whole process when it is given a small pc.
#include "unwindfuzz.h"

#include <unistd.h>

static void unwind(const struct uwf_snapshot *snapshot)
{
	if (uwf_snapshot_pc(snapshot) < 16)
		_exit(0);
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "quitter", .unwind = unwind};
