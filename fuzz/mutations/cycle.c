// Class E: a chain of frames that leads back into itself.
#include "fuzz/mutations/mutation.h"

enum { RECORD_SIZE = 2 * UWF_WORD_SIZE };

/** A saved pointer leads to its own slot, or to one that the walk has passed. */
static void point_back(const struct uwf_mutant *mutant)
{
	struct uwf_edit later = uwf_pick_place(mutant, UWF_ROLE_STACK);
	struct uwf_edit earlier = uwf_pick_known_place(mutant, UWF_ROLE_STACK);
	uint64_t target = earlier.kind == UWF_EDIT_MEM ? earlier.where : earlier.value;
	uwf_mutant_set(mutant, later,
		       later.kind == UWF_EDIT_MEM ? uwf_min(target, later.where) : target,
		       UWF_CLASS_CYCLE);
}

/** A ring of one or two frame records, for a pc whose function may turn out to use them. */
static void close_record(const struct uwf_mutant *mutant)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	uint64_t pc = uwf_random_one_in(mutant->random, 2)
			      ? uwf_mutant_reg(mutant, arch->pc_reg)
			      : uwf_pick_known_place(mutant, UWF_ROLE_CODE).value;
	uint64_t record = uwf_mutant_reg(mutant, arch->sp_reg);
	uwf_mutant_set(mutant, uwf_edit_reg(arch->pc_reg, 0, 0), pc, UWF_CLASS_CYCLE);
	uwf_mutant_set(mutant, uwf_edit_reg(arch->fp_reg, 0, 0), record, UWF_CLASS_CYCLE);
	uint64_t ring_size = RECORD_SIZE * (1 + uwf_mutant_below(mutant, 2));
	for (uint64_t off = 0; off < ring_size; off += RECORD_SIZE) {
		uwf_mutant_set(mutant, uwf_edit_word(record + off, 0, 0),
			       record + (off + RECORD_SIZE) % ring_size, UWF_CLASS_CYCLE);
		uwf_mutant_set(mutant, uwf_edit_word(record + off + UWF_WORD_SIZE, 0, 0), pc,
			       UWF_CLASS_CYCLE);
	}
}

static void repeat_caller(const struct uwf_mutant *mutant)
{
	uwf_mutant_set(mutant, uwf_pick_place(mutant, UWF_ROLE_CODE),
		       uwf_pick_known_place(mutant, UWF_ROLE_CODE).value, UWF_CLASS_CYCLE);
}

static void apply(const struct uwf_mutant *mutant)
{
	static void (*const ways[])(const struct uwf_mutant *) = {point_back, close_record,
								  repeat_caller};
	ways[uwf_mutant_below(mutant, UWF_COUNT(ways))](mutant);
}

const struct uwf_mutation uwf_mutation_cycle = {2, apply};
