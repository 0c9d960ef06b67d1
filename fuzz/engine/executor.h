/** How a fuzzer gets its runs done: the fuzzing half of a back end in replay/backend.h. */
#pragma once

#include "fuzz/shared_state.h"
#include "replay/worker/batch.h"

struct uwf_executor {
	/** Connects to the supervisor, and loads the target if it runs here. */
	struct uwf_control *(*start)(int argc, char **argv);
	/**
	 * A base to run without mutations before anything else, or NULL. It is asked at the start,
	 * and after every run.
	 */
	const struct uwf_loaded_case *(*next_base)(const struct uwf_loaded_batch *bases,
						   struct uwf_shared_state *shared);
	/** The only base that may be run now. NULL if any may. */
	const struct uwf_loaded_case *(*only_base)(void);
	/** May be NULL, if it can make every edit. */
	bool (*can_make)(const struct uwf_edit *edit);
	/**
	 * One quick run, whose result is valid until the next. NULL if the base cannot be run. It
	 * may also give a hash of more that the run depended on.
	 */
	const struct uwf_result *(*run)(const struct uwf_loaded_case *base,
					const struct uwf_edits *edits, uint64_t *digest_out);
};

/** The target runs in this process, or in an emulated worker that is its child. */
extern const struct uwf_executor uwf_executor_worker;
/** The supervisor runs a program's own handler. */
extern const struct uwf_executor uwf_executor_in_place;
/** The supervisor runs another program on a dump. */
extern const struct uwf_executor uwf_executor_external;
