/**
 * Fuzzing in place. The supervisor does each run, and a replay is slow to go from one signal to
 * another, so the bases take turns: each has all the runs for a stint.
 */
#pragma once

#include "fuzz/board.h"
#include "replay/worker/current.h"
#include "replay/worker/hand.h"

/** NULL unless the arguments ask for it. Otherwise tells the supervisor that this worker is ready.
 */
struct uwf_control *uwf_stints_init(int argc, char **argv);

/** The base whose turn it is. NULL if no stint has begun, as in any other campaign. */
const struct uwf_dealt_case *uwf_stints_base(void);

/** Counts a run, and returns whether it is time for the next stint. */
bool uwf_stints_count_run(void);

/** Begins the next stint of a base that is not known to be unfit. Exits if there is none. */
void uwf_stints_advance(const struct uwf_hand *hand, struct uwf_board *board);

/** As uwf_run(). NULL if the base is unfit, which ends its stint. */
const struct uwf_outcome *uwf_stints_run(const struct uwf_dealt_case *base,
					 const struct uwf_edits *edits);

/** A hash of all that the handler wrote in the last run. */
uint64_t uwf_stints_digest(void);

/** Drops the edits that cannot be made in place. */
void uwf_stints_admit(struct uwf_edits *edits);
