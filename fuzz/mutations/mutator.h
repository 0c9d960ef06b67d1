/** Structure-aware mutation and crossover of edit lists. */
#pragma once

#include "fuzz/mutations/hints.h"
#include "fuzz/mutations/mutation.h"

enum { UWF_CORRUPTION_COUNT = 11 };

/** Adds plausible edits only. */
void uwf_mutate(const struct uwf_mutant *mutant);

/** Picks one of the UWF_CORRUPTION_COUNT ways to make corrupt edits. */
size_t uwf_corruption_choose(struct uwf_random *random);
void uwf_corrupt(const struct uwf_mutant *mutant, size_t corruption);

/** Gives @mutant some of @donor's edits, moved to the matching places if the snapshots differ. */
void uwf_cross_over(const struct uwf_mutant *mutant, const struct uwf_mutant *donor);

/**
 * Now and then makes one of @hints a pc, a return address or a pointer. Returns false if it leaves
 * the turn to the other mutations. With no hints, it draws nothing from the generator.
 */
bool uwf_mutate_with_hint(const struct uwf_mutant *mutant, const struct uwf_hints *hints);
