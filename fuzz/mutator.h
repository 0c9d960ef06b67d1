/** Structure-aware mutation and crossover of edit lists. */
#pragma once

#include "fuzz/mutations/mutation.h"

void uwf_mutate(const struct uwf_subject *subject);

/** Gives @subject some of @donor's edits, moved to the matching places if the snapshots differ. */
void uwf_cross_over(const struct uwf_subject *subject, const struct uwf_subject *donor);
