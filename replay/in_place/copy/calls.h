/** Answers the system calls of a handler, none of which reaches the kernel. */
#pragma once

#include "replay/in_place/copy/run.h"

/** For the call at which the handler has halted. One with no sure answer ends the run. */
void uwf_run_answer_call(struct uwf_handler_run *run);
