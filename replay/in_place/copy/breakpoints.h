/** A campaign's breakpoints in a copy. Only quick runs have them. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Plants them or takes them out. Call it once any cooling is done, since that restores pages. */
void uwf_run_prepare_breakpoints(struct uwf_handler_run *run);

/** Call it before each resumption. Returns whether that must be a single step. */
bool uwf_run_follows_jump(struct uwf_handler_run *run);

/** Returns whether a breakpoint caused @halt, of which the run must then take no notice. */
bool uwf_run_take_breakpoint(struct uwf_handler_run *run, struct uwf_halt halt);
