/** Structure-aware mutation and crossover of edit lists. */
#pragma once

#include "fuzz/mutations/mutation.h"

enum { UWF_CORRUPTION_COUNT = 11 };

/** Adds plausible edits only. */
void uwf_mutate(const struct uwf_mutant *mutant);

/** Picks one of the UWF_CORRUPTION_COUNT ways to make corrupt edits. */
size_t uwf_corruption_choose(struct uwf_random *random);
void uwf_corrupt(const struct uwf_mutant *mutant, size_t corruption);

/** Gives @mutant some of @donor's edits, moved to the matching places if the snapshots differ. */
void uwf_cross_over(const struct uwf_mutant *mutant, const struct uwf_mutant *donor);
