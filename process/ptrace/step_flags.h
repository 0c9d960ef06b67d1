/** The marks that stepping and hardware breakpoints leave in a stopped thread's flags. */
#pragma once

#include <sys/types.h>

/** Once a thread has been stepped over `popf`, the kernel no longer takes the trap flag away. */
void uwf_step_flags_clear_trap(pid_t tid);

/** Makes a breakpoint at the thread's pc count again, though the thread has just hit it. */
void uwf_step_flags_clear_resume(pid_t tid);
