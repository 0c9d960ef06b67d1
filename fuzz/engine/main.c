// The fuzzing worker: libFuzzer's entry points. The arguments after the target are libFuzzer's.
#include "fuzz/engine/branches.h"
#include "fuzz/engine/comparisons.h"
#include "fuzz/engine/engine.h"
#include "fuzz/engine/feedback.h"
#include "fuzz/engine/guided.h"
#include "fuzz/engine/lineage.h"
#include "fuzz/engine/traces.h"
#include "fuzz/mutations/steps.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *data, size_t size));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other_data,
				 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

// How often to pick a new base. libFuzzer's queue holds only some of them.
enum { NEW_BASE_ONE_IN = 8, STEP_ONE_IN = 4 };

// With coverage, all but this share of the mutations are libFuzzer's to guide.
enum { UNGUIDED_ONE_IN = 8 };

static const struct uwf_loaded_case *parse(const uint8_t *data, size_t size,
					   struct uwf_input *input)
{
	const struct uwf_loaded_case *base =
		uwf_input_decode(data, size, input) ? uwf_engine_find_base(input->base_key) : NULL;
	if (base)
		uwf_engine_admit(base, input);
	return base;
}

static struct uwf_mutant mutant_on(const struct uwf_loaded_case *base, struct uwf_input *input,
				   struct uwf_random *random)
{
	return (struct uwf_mutant){base->snapshot, uwf_engine_aim(base), &input->edits, random};
}

static const struct uwf_loaded_case *step(const struct uwf_loaded_case *base,
					  struct uwf_input *input, struct uwf_random *random)
{
	struct uwf_input old = *input;
	const struct uwf_loaded_case *next = uwf_engine_pick_step(base, random);
	uwf_engine_start_input(next, input);
	struct uwf_mutant from = mutant_on(base, &old, random), to = mutant_on(next, input, random);
	uwf_steps_carry_edits(&to, &from);
	return next;
}

/** What to build on: libFuzzer's choice if that is promising, and otherwise a base as it is. */
static struct uwf_mutant mutant_of(const uint8_t *data, size_t size, struct uwf_input *input,
				   struct uwf_random *random)
{
	const struct uwf_loaded_case *base = parse(data, size, input);
	if (!base || uwf_random_one_in(random, NEW_BASE_ONE_IN) ||
	    uwf_hints_pass_over(uwf_engine_hints(), base->snapshot, random)) {
		base = uwf_engine_pick_base(random);
		uwf_engine_start_input(base, input);
	} else if (!uwf_lineage_is_promising(input, uwf_engine_aim(base), random)) {
		uwf_engine_start_input(base, input);
	}
	if (base->snapshot->true_frame_count && uwf_random_one_in(random, STEP_ONE_IN))
		base = step(base, input, random);
	return mutant_on(base, input, random);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct uwf_input input;
	if (uwf_branches_mutate(&input))
		return uwf_input_encode(&input, data, max_size);
	if (uwf_traces_are_fuzzed())
		return uwf_traces_mutate(data, size, data, max_size, seed);
	struct uwf_random random = {uwf_mix(seed, 0)};
	const struct uwf_loaded_case *base =
		uwf_imports_have_coverage() ? parse(data, size, &input) : NULL;
	if (base && !uwf_random_one_in(&random, UNGUIDED_ONE_IN)) {
		struct uwf_mutant mutant = mutant_on(base, &input, &random);
		uwf_guided_mutate(&mutant);
	} else {
		struct uwf_mutant mutant = mutant_of(data, size, &input, &random);
		uwf_engine_mutate(&mutant);
	}
	return uwf_input_encode(&input, data, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other_data,
				 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
	struct uwf_input input, other;
	if (uwf_branches_mutate(&input))
		return uwf_input_encode(&input, out, max_size);
	if (uwf_traces_are_fuzzed())
		return uwf_traces_mutate(data, size, out, max_size, seed);
	struct uwf_random random = {uwf_mix(seed, 1)};
	struct uwf_mutant mutant = mutant_of(data, size, &input, &random);
	// libFuzzer crosses over half of the time, which would mostly repeat known edits.
	const struct uwf_loaded_case *base =
		uwf_random_one_in(&random, 4) ? parse(other_data, other_size, &other) : NULL;
	if (base) {
		struct uwf_mutant donor = mutant_on(base, &other, &random);
		uwf_cross_over(&mutant, &donor);
	} else {
		uwf_engine_mutate(&mutant);
	}
	return uwf_input_encode(&input, out, max_size);
}

static int test_one_input(const uint8_t *data, size_t size)
{
	struct uwf_input input;
	const struct uwf_loaded_case *base = parse(data, size, &input);
	if (base)
		uwf_engine_execute(base, &input);
	else
		uwf_feedback_give(NULL, NULL);
	return 0;
}

int main(int argc, char **argv)
{
	uwf_imports_add_hooks(uwf_comparison_hooks);
	uwf_engine_init(argc, argv);
	argv[1] = argv[0];
	argc--, argv++;
	return LLVMFuzzerRunDriver(&argc, &argv, test_one_input);
}
