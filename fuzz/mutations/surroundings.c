// Classes F and H: the signal finds little room on the stack, or a lock held.
#include "core/arch/xstate_aarch64.h"
#include "fuzz/mutations/mutation.h"

static void little_room(const struct uwf_mutant *mutant)
{
	// SIGSTKSZ and its multiples, and the stacks that language runtimes give their threads.
	static const uint64_t rooms[] = {8 << 10, 12 << 10, 16 << 10, 20 << 10, 32 << 10, 64 << 10};
	// The XSAVE components and sizes of CPUs with AVX-512, and with AMX too.
	static const uint64_t cpus[][2] = {{0x2e7, 2696}, {0x602e7, 11008}};
	uwf_edits_put(mutant->edits,
		      uwf_edit_other(UWF_EDIT_ROOM, 0,
				     rooms[uwf_mutant_below(mutant, UWF_COUNT(rooms))],
				     UWF_CLASS_LITTLE_ROOM));
	const uint64_t *cpu = cpus[uwf_mutant_below(mutant, UWF_COUNT(cpus))];
	struct uwf_edit edit = uwf_edit_other(UWF_EDIT_CPU, cpu[0], cpu[1], UWF_CLASS_LITTLE_ROOM);
	if (mutant->snapshot->arch == &uwf_arch_aarch64) {
		// SVE vectors of 256 to 2048 bits.
		edit.where = UINT64_C(32) << uwf_mutant_below(mutant, 4);
		edit.value = uwf_aarch64_xstate_size(edit.where);
	}
	if (uwf_random_one_in(mutant->random, 3))
		uwf_edits_put(mutant->edits, edit);
}

static void lock_held(const struct uwf_mutant *mutant)
{
	uwf_edits_put(mutant->edits,
		      uwf_edit_other(UWF_EDIT_LOCK, uwf_mutant_below(mutant, UWF_LOCK_COUNT), 1,
				     UWF_CLASS_LOCK_HELD));
}

static void apply(const struct uwf_mutant *mutant)
{
	(uwf_random_one_in(mutant->random, 4) ? lock_held : little_room)(mutant);
}

const struct uwf_mutation uwf_mutation_surroundings = {1, apply};
