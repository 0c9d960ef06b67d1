/**
 * Fork servers for a target that has a `setup`. Each is a copy of the worker that has called it
 * for one recorded process, and then runs that process's cases.
 */
#pragma once

#include "replay/worker/run.h"

/** Does one job, and returns the flags for UWF_MESSAGE_DONE. */
typedef uint32_t uwf_job_runner(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
				unsigned filler_index);

/**
 * Has the case's server call @run, which @forks or not, for an exact run. If the server dies, this
 * process ends in the same way. Returns false, having done no job, if `setup` cannot be shared.
 */
bool uwf_server_run(const struct uwf_loaded_case *loaded, unsigned filler_index,
		    uwf_job_runner *run, bool forks, uint32_t *flags_out);
