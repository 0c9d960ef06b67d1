/**
 * A tracer that is killed in the middle of a step takes the traced program with it. So a program
 * that is not ours is traced by a child, in a process group of its own, and the process that the
 * user knows only waits. Whatever ends that one interrupts the child, which lets go in good order.
 */
#pragma once

#include "core/error.h"

/** Returns in the child. The caller's process exits as the child does. It must have no threads. */
UWF_CHECKED struct uwf_error *uwf_shield_raise(void);
