/**
 * The back end that runs a program's own signal handler: in a fork of the live program, in an rr
 * diversion, or in a process that is rebuilt from a case.
 */
#pragma once

#include "process/launch.h"
#include "replay/in_place/source/selection.h"

struct uwf_runner;

/**
 * Offers a case for each selected signal, which @runner can then run. Its target is
 * UWF_IN_PLACE_TARGET. A live program has been let go on return. @end_out is set even on failure.
 */
UWF_CHECKED struct uwf_error *uwf_in_place_collect(struct uwf_runner *runner,
						   const struct uwf_signal_selection *selection,
						   struct uwf_program_end *end_out);

/** In a forked job: lets @runner, a new one, run all that @campaign has collected. */
UWF_CHECKED struct uwf_error *
uwf_in_place_join(struct uwf_runner *runner, const struct uwf_runner *campaign, uint64_t job_index);

/** The addresses of pages, in no order. `{0}` is empty, and the caller frees `addrs`. */
struct uwf_touched_pages {
	uint64_t *addrs;
	size_t count;
};

/** Lists each page that the handler touches on @kase. None for a case whose process is a trace's.
 */
UWF_CHECKED struct uwf_error *uwf_in_place_find_touched(struct uwf_runner *runner,
							struct uwf_case *kase,
							struct uwf_touched_pages *pages);
