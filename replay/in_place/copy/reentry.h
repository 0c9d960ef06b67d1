/** Finds the instruction at which a case has its signal come again. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Takes the last UWF_EDIT_REENTER, if the signal can come again at all. */
void uwf_reentry_plan(struct uwf_handler_run *run, const struct uwf_edits *edits);

/** Whether the handler has to be stepped, so that its instructions can be counted. */
bool uwf_reentry_needs_steps(const struct uwf_handler_run *run);

/** Counts a halt of a handler that was resumed at @pc, and delivers the signal if it is due. */
void uwf_reentry_advance(struct uwf_handler_run *run, enum uwf_halt_kind kind, uint64_t pc);
