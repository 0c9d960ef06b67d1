/** Reads the frames that a handler walks, with a trap at the entry or the return of its walker. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Sets the traps. Call it when the pages are ready, and every other trap is in place. */
void uwf_frames_begin(struct uwf_handler_run *run);

/** Returns whether the trap at which the handler has halted is one of these, and has been seen to.
 */
bool uwf_frames_on_trap(struct uwf_handler_run *run);

/** Takes the traps out. The caller frees the frames of the observation's walk. */
void uwf_frames_end(struct uwf_handler_run *run);
