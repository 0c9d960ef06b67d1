#include "fuzz/engine/failure_key.h"

#include "base/random.h"
#include "core/cause/shape.h"
#include "core/cfi/fde.h"

uint64_t uwf_failure_key(const struct uwf_result *failure)
{
	return uwf_mix(failure->site_key, uwf_result_shape(failure) << 16 | failure->verdict << 8 |
						  failure->fault.signal);
}

/** 0 outside the modules. Where no FDE bounds the function, each address counts as one. */
static uint64_t function_key(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, addr);
	if (!placement)
		return 0;
	struct uwf_cfi cfi;
	uint64_t start = uwf_cfi_find(snapshot, addr, &cfi) ? cfi.function.start : addr;
	return uwf_mix(uwf_id_key(&placement->module_id), start - placement->bias);
}

uint64_t uwf_failure_suspects_key(const struct uwf_result *failure,
				  const struct uwf_snapshot *snapshot)
{
	if (snapshot->trace || !uwf_verdict_may_be_of_tables(failure->verdict))
		return 0;
	size_t count = failure->verdict == UWF_VERDICT_WRONG
			       ? uwf_min(failure->wrong_index, failure->frame_count)
			       : failure->frame_count;
	// The last frame is often the false one, and no code.
	uint64_t last = 0;
	while (!last && count > 1)
		last = function_key(snapshot, failure->frames[--count].pc - 1);
	return uwf_mix(uwf_mix(function_key(snapshot, uwf_snapshot_pc(snapshot)), 0), last);
}
