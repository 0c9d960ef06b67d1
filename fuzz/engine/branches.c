#include "fuzz/engine/branches.h"

#include "fuzz/classes.h"
#include "fuzz/coverage/shared.h"
#include "fuzz/engine/engine.h"
#include "fuzz/engine/guided.h"
#include "fuzz/mutations/steps.h"

// The other mutations find the shallow faults, so these wait for DELAY mutants.
enum { DELAY = 512, SHARE = 4, TRIES_MAX = 256 };

static struct {
	/** The shared comparisons that have been looked at, and the indexes of those still open.
	 */
	uint32_t known_count, open_count;
	uint32_t open[UWF_COMPARISONS_MAX];
	uint64_t turn_count;
} branches;

/** Those of an earlier fuzzer are taken up too. */
static void take_new(const struct uwf_shared_coverage *shared_coverage)
{
	for (;
	     branches.known_count < uwf_min(shared_coverage->comparison_count, UWF_COMPARISONS_MAX);
	     branches.known_count++)
		if (shared_coverage->comparisons[branches.known_count].is_open)
			branches.open[branches.open_count++] = branches.known_count;
}

/** In place, a base's time slice may end before its comparisons have had their tries. */
static void move_to_current_base(const struct uwf_mutant *from, struct uwf_input *input)
{
	const struct uwf_loaded_case *base = uwf_engine_pick_base(from->random);
	uwf_engine_start_input(base, input);
	uwf_steps_carry_edits(&(struct uwf_mutant){base->snapshot, uwf_engine_known_aim(base),
						   &input->edits, from->random},
			      from);
	const struct uwf_edit *pc =
		uwf_edits_find(from->edits, UWF_EDIT_REG, base->snapshot->arch->pc_reg);
	if (pc)
		uwf_edits_put(&input->edits, *pc);
}

static bool try_next(struct uwf_branch_comparison *comparison, struct uwf_input *input_out)
{
	struct uwf_input input;
	if (!comparison->is_open || comparison->try_count >= TRIES_MAX ||
	    comparison->input_size > sizeof(comparison->input) ||
	    !uwf_input_decode(comparison->input, comparison->input_size, &input))
		return false;
	const struct uwf_loaded_case *base = uwf_engine_find_any_base(input.base_key);
	if (!base)
		return false;
	uwf_engine_admit(base, &input);
	struct uwf_mutant mutant = {base->snapshot, uwf_engine_known_aim(base), &input.edits,
				    &(struct uwf_random){1}};
	if (!uwf_guided_replace(&mutant, comparison->operands, comparison->try_count++))
		return false;
	if (uwf_engine_find_base(input.base_key))
		*input_out = input;
	else
		move_to_current_base(&mutant, input_out);
	return true;
}

bool uwf_branches_mutate(struct uwf_input *input_out)
{
	struct uwf_shared_state *shared = uwf_engine_begin_mutant();
	if (!shared->has_breakpoints)
		return false;
	take_new(uwf_shared_coverage_of(shared));
	if (!branches.open_count || shared->mutated_count < DELAY ||
	    ++branches.turn_count % SHARE ||
	    uwf_class_is_off(shared->off_classes, UWF_CLASS_JUNK_POINTER))
		return false;
	uint64_t turn = branches.turn_count / SHARE;
	while (branches.open_count) {
		// The latest is the deepest, so it gets every other turn.
		size_t index = turn % 2 ? branches.open_count - 1 : turn / 2 % branches.open_count;
		struct uwf_branch_comparison *comparison =
			&uwf_shared_coverage_of(shared)->comparisons[branches.open[index]];
		if (try_next(comparison, input_out))
			return true;
		comparison->is_open = false;
		memmove(&branches.open[index], &branches.open[index + 1],
			(--branches.open_count - index) * sizeof(*branches.open));
	}
	return false;
}
