// A callback target in C++: c++ -shared -fPIC -Iinclude cxx_target.cc -o target.so
#include "unwindfuzz.h"

#include <vector>

static void unwind(const uwf_snapshot *snapshot)
{
	const std::vector<uint64_t> frames{uwf_snapshot_pc(snapshot)};
	for (uint64_t pc : frames)
		uwf_frame_report(pc, 0);
	uwf_walk_give_up();
}

extern "C" const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "cxx", .unwind = unwind};
