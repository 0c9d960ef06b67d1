/** Takes the frames that a target reports, and ends a walk that would never end. */
#pragma once

#include <stddef.h>

/** Call before each run, once the current view is set. */
void uwf_frames_reset(void);

/** How many of an endless walk's frames are worth showing. */
size_t uwf_frames_before_repeating(void);
