/** Runs the program's own handlers for faults, which may well recover. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Hands a real fault to the program's handler for it, or ends the run. */
void uwf_run_deliver_fault(struct uwf_handler_run *run, struct uwf_fault fault);
/** For rt_sigreturn. */
void uwf_run_return(struct uwf_handler_run *run);
