/** Runs the target once, in this process, and comes back whatever it does. */
#pragma once

#include "replay/worker/batch.h"
#include "replay/worker/current.h"

struct uwf_control *uwf_run_open(int argc);
/** Then loads the target, and takes over the process's signals and the target's imports. */
void uwf_run_load(const char *path);

/** Maps the case as a quick run would. Returns false if this process is in the way. */
bool uwf_run_has_room(const struct uwf_loaded_case *loaded);

enum uwf_run_mode {
	/** For fuzzing: earlier cases may show through, and a failure has no sites. */
	UWF_MODE_QUICK,
	/** Nothing but the case is mapped. */
	UWF_MODE_EXACT,
	/** As exact, with the full limits on time and frames. */
	UWF_MODE_PATIENT,
};

/**
 * @filler_index is 0 or 1. The result is valid until the next run. Returns NULL, with the reason
 * in the control block, if the case needs addresses that this process occupies.
 */
const struct uwf_result *uwf_run(const struct uwf_loaded_case *loaded,
				 const struct uwf_edits *edits, enum uwf_run_mode mode,
				 unsigned filler_index);

/** Cases with one key can share a call of `setup` that has looked at these enum uwf_setup_input. */
uint64_t uwf_run_setup_key(const struct uwf_loaded_case *loaded, unsigned filler_index,
			   unsigned inputs);

/**
 * Calls only `setup`, for all the cases that will have this one's key. Returns false if it could
 * not run, or did not finish cleanly. This process is then unfit for any run.
 */
bool uwf_run_shared_setup(const struct uwf_loaded_case *loaded, unsigned filler_index);
