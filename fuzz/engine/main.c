// The fuzzing worker: libFuzzer's entry points. The arguments after the target are libFuzzer's.
#include "base/text.h"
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

enum { SIBLING_COUNT = 8 };

static struct {
	/** libFuzzer has been given a number of runs. */
	bool counts_runs;
	/** The input that libFuzzer is about to run has had its run as a sibling. */
	bool next_has_run;
} fuzzer;

static const struct uwf_loaded_case *parse(const uint8_t *data, size_t size,
					   struct uwf_input *input)
{
	const struct uwf_loaded_case *base =
		uwf_input_decode(data, size, input) ? uwf_engine_find_base(input->base_key) : NULL;
	if (base)
		uwf_engine_admit(base, input);
	return base;
}

/** An input that libFuzzer has chosen to build on. */
struct parent {
	/** NULL if the input is of no use. */
	const struct uwf_loaded_case *base;
	struct uwf_input input;
};

static const struct uwf_loaded_case *inherit(const struct parent *parent, struct uwf_input *input)
{
	if (!parent->base)
		return NULL;
	const struct uwf_edits *edits = &parent->input.edits;
	input->base_key = parent->input.base_key;
	input->edits.count = edits->count;
	memcpy(input->edits.items, edits->items, edits->count * sizeof(*edits->items));
	return parent->base;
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
static struct uwf_mutant mutant_of(const struct parent *parent, struct uwf_input *input,
				   struct uwf_random *random)
{
	const struct uwf_loaded_case *base = inherit(parent, input);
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

/** @donor is NULL, except for crossing over. */
static void mutate(const struct parent *parent, struct parent *donor, struct uwf_input *input,
		   struct uwf_random *random)
{
	if (!donor && uwf_imports_have_coverage() && parent->base &&
	    !uwf_random_one_in(random, UNGUIDED_ONE_IN)) {
		struct uwf_mutant mutant = mutant_on(inherit(parent, input), input, random);
		uwf_guided_mutate(&mutant);
		return;
	}
	struct uwf_mutant mutant = mutant_of(parent, input, random);
	// libFuzzer crosses over half of the time, which would mostly repeat known edits.
	if (donor && uwf_random_one_in(random, 4) && donor->base) {
		struct uwf_mutant other = mutant_on(donor->base, &donor->input, random);
		uwf_cross_over(&mutant, &other);
	} else {
		uwf_engine_mutate(&mutant);
	}
}

/** libFuzzer has to see each run that it counts, or whose counters it reads. */
static bool may_run_sibling(void)
{
	return uwf_feedback_is_stale() && !fuzzer.counts_runs && !uwf_imports_have_coverage() &&
	       uwf_engine_uses_worker();
}

/** Returns whether it showed anything new. */
static bool run_sibling(struct uwf_input *input)
{
	const struct uwf_loaded_case *base = uwf_engine_find_base(input->base_key);
	if (!base)
		return false;
	uwf_engine_admit(base, input);
	uwf_engine_execute(base, input);
	return !uwf_feedback_is_stale();
}

/**
 * libFuzzer's own work for an input is an eighth of a quick run. While runs show nothing new, most
 * mutants of the same parents are therefore run here, and it gets only the last, or one to keep.
 */
static size_t breed(struct uwf_reader first, struct uwf_reader second, uint8_t *out,
		    size_t max_size, unsigned seed)
{
	struct uwf_input input;
	if (uwf_branches_mutate(&input))
		return uwf_input_encode(&input, out, max_size);
	if (uwf_traces_are_fuzzed())
		return uwf_traces_mutate(first.data, first.size, out, max_size, seed);
	struct uwf_random random = {uwf_mix(seed, second.data != NULL)};
	struct parent parent, donor;
	parent.base = parse(first.data, first.size, &parent.input);
	donor.base = parse(second.data, second.size, &donor.input);
	for (size_t count = 1;; count++) {
		mutate(&parent, second.data ? &donor : NULL, &input, &random);
		if (count == SIBLING_COUNT || !may_run_sibling())
			break;
		fuzzer.next_has_run = run_sibling(&input);
		if (fuzzer.next_has_run || uwf_branches_mutate(&input))
			break;
	}
	return uwf_input_encode(&input, out, max_size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return breed(uwf_reader_over(data, size), (struct uwf_reader){0}, data, max_size, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other_data,
				 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
	return breed(uwf_reader_over(data, size), uwf_reader_over(other_data, other_size), out,
		     max_size, seed);
}

static int test_one_input(const uint8_t *data, size_t size)
{
	if (fuzzer.next_has_run) {
		fuzzer.next_has_run = false;
		uwf_feedback_repeat();
		return 0;
	}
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
	fuzzer.counts_runs = UWF_FIND(word, argv, (size_t)argc, uwf_text_starts(*word, "-runs="));
	argv[1] = argv[0];
	argc--, argv++;
	return LLVMFuzzerRunDriver(&argc, &argv, test_one_input);
}
