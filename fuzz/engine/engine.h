/** Runs libFuzzer's inputs inside a worker, so that no case costs a process switch. */
#pragma once

#include "fuzz/mutations/hints.h"
#include "fuzz/shared_state.h"
#include "replay/worker/batch.h"

/** Takes the campaign's bases, and runs each as it is. Exits when the campaign is over. */
void uwf_engine_init(int argc, char **argv);

/** NULL if there is no such base or, in place, if another base has the time slice. */
const struct uwf_loaded_case *uwf_engine_find_base(uint64_t key);
/** The same, whichever base has the time slice. */
const struct uwf_loaded_case *uwf_engine_find_any_base(uint64_t key);
const struct uwf_loaded_case *uwf_engine_pick_base(struct uwf_random *random);

/** Another instant of the function that @base, which was single-stepped, is in. */
const struct uwf_loaded_case *uwf_engine_pick_step(const struct uwf_loaded_case *base,
						   struct uwf_random *random);

/** Drops the edits that @base cannot have, or that the campaign does not allow. */
void uwf_engine_admit(const struct uwf_loaded_case *base, struct uwf_input *input);

void uwf_engine_start_input(const struct uwf_loaded_case *base, struct uwf_input *input);

/** Applies one of the mutations that the campaign allows and can afford. */
void uwf_engine_mutate(const struct uwf_mutant *mutant);

const struct uwf_hints *uwf_engine_hints(void);

/** Whether a worker does the runs. Only those are quick, and have no time slices. */
bool uwf_engine_uses_worker(void);

/** What is known of where to mutate @base. Learning more may run the target. */
const struct uwf_aim *uwf_engine_aim(const struct uwf_loaded_case *base);
/** The same, without a run. */
const struct uwf_aim *uwf_engine_known_aim(const struct uwf_loaded_case *base);

/** Notes that libFuzzer has run its queue and is mutating. Returns the campaign's state. */
struct uwf_shared_state *uwf_engine_begin_mutant(void);

/** Runs an input, has a failure judged, and gives libFuzzer its feedback. Exits at the end. */
void uwf_engine_execute(const struct uwf_loaded_case *base, const struct uwf_input *input);
