#include "fuzz/engine/traces.h"

#include "fuzz/engine/engine.h"
#include "fuzz/mutations/trace.h"
#include "replay/input_kind.h"
#include "replay/worker/current.h"

// How often to pick a new window. libFuzzer's queue holds only some of them.
enum { FRESH_START_ONE_IN = 4 };

bool uwf_traces_are_fuzzed(void)
{
	return uwf_target_is_decoder((uint32_t)uwf_current.target.flags);
}

size_t uwf_traces_mutate(const uint8_t *data, size_t size, uint8_t *out, size_t max_size,
			 unsigned seed)
{
	const struct uwf_shared_state *shared = uwf_shared_state_of(uwf_current.control);
	struct uwf_random random = {uwf_mix(seed, 0)};
	struct uwf_input input;
	const struct uwf_loaded_case *base =
		uwf_input_decode(data, size, &input) ? uwf_engine_find_base(input.base_key) : NULL;
	if (!base || uwf_random_one_in(&random, FRESH_START_ONE_IN)) {
		base = uwf_engine_pick_base(&random);
		uwf_engine_start_input(base, &input);
	}
	uwf_engine_admit(base, &input);
	if (base->snapshot->trace)
		uwf_trace_mutate(&(struct uwf_trace_mutant){
			.trace = base->snapshot->trace,
			.edits = &input.edits,
			.random = &random,
			.as_packets = uwf_current.target.flags & UWF_TARGET_READS_PACKETS,
			.may_corrupt = shared->corrupt,
		});
	return uwf_input_encode(&input, out, max_size);
}
