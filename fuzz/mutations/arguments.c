// A handler that is called by another, which passes on only the signal's number, or NULL.
#include "fuzz/mutations/mutation.h"

#include <signal.h>

enum { ARGUMENT_SIGNAL, ARGUMENT_INFO, ARGUMENT_CONTEXT, CONTEXT_MAX_SIZE = 1024 };

/** What such a caller leaves in the registers mostly points to its own stack. NULL if none fits. */
static uint64_t stale_stack(const struct uwf_mutant *mutant)
{
	uint64_t sp = uwf_snapshot_sp(mutant->snapshot);
	const struct uwf_region *region = uwf_memory_find(&mutant->snapshot->memory, sp);
	uint64_t size = region ? uwf_range_end(region->range) - sp : 0;
	return size > CONTEXT_MAX_SIZE
		       ? sp + (uwf_mutant_below(mutant, size - CONTEXT_MAX_SIZE) & -UWF_WORD_SIZE)
		       : 0;
}

static void apply(const struct uwf_mutant *mutant)
{
	static const uint8_t timers[] = {SIGALRM, SIGVTALRM, SIGPROF, SIGURG, SIGIO};
	uint64_t first = mutant->aim->facts.has_handler ? ARGUMENT_INFO : ARGUMENT_SIGNAL;
	uint64_t argument = first + uwf_mutant_below(mutant, UWF_ARGUMENT_COUNT - first);
	uint64_t value = uwf_random_one_in(mutant->random, 2) ? stale_stack(mutant) : 0;
	if (argument == ARGUMENT_SIGNAL)
		value = timers[uwf_mutant_below(mutant, UWF_COUNT(timers))];
	uwf_mutant_put(mutant,
		       uwf_edit_other(UWF_EDIT_ARGUMENT, argument, value, UWF_CLASS_CHAINED));
}

/** No handler that uses its arguments at all can be expected to survive these. */
static void apply_wild(const struct uwf_mutant *mutant)
{
	uint64_t value = uwf_random_one_in(mutant->random, 2) ? uwf_pick_small(mutant)
							      : uwf_pick_edge(mutant);
	uint64_t argument = uwf_mutant_below(mutant, UWF_ARGUMENT_COUNT);
	if (argument == ARGUMENT_SIGNAL)
		value = 1 + uwf_mutant_below(mutant, 64);
	uwf_edits_put(mutant->edits,
		      uwf_edit_other(UWF_EDIT_ARGUMENT, argument, value, UWF_CLASS_CORRUPT));
}

const struct uwf_mutation uwf_mutation_arguments = {1, apply};
const struct uwf_mutation uwf_mutation_wild_arguments = {1, apply_wild};
