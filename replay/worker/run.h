/** Runs the target once, in this process, and comes back whatever it does. */
#pragma once

#include "replay/worker/current.h"
#include "replay/worker/hand.h"

/** Sets the worker up from its arguments, and tells the supervisor that it is ready. */
struct uwf_control *uwf_run_init(int argc, char **argv);

/** Maps the case as a quick run would. Returns false if this process is in the way. */
bool uwf_run_has_room(const struct uwf_dealt_case *dealt);

enum uwf_run_mode {
	/** For fuzzing: earlier cases may show through, and a failure has no sites. */
	UWF_MODE_QUICK,
	/** Nothing but the case is mapped. */
	UWF_MODE_EXACT,
	/** As exact, with the full limits on time and frames. */
	UWF_MODE_PATIENT,
};

/**
 * @filler_index is 0 or 1. The outcome is valid until the next run. Returns NULL, with the reason
 * in the control block, if the case needs addresses that this process occupies.
 */
const struct uwf_outcome *uwf_run(const struct uwf_dealt_case *dealt, const struct uwf_edits *edits,
				  enum uwf_run_mode mode, unsigned filler_index);
