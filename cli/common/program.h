/** The user's program, for the verbs that start it or attach to it. */
#pragma once

#include "process/launch.h"

/**
 * Call it before attaching, with no threads running. If a tracer is killed during a step, the
 * program dies too. So this forks: it returns in a child with its own process group, and the parent
 * only waits. When the parent dies, the child detaches cleanly.
 */
UWF_CHECKED struct uwf_error *uwf_tracer_child_start(void);

/** The same for a verb that sets breakpoints in @pid. It first says what a kill would do to it. */
UWF_CHECKED struct uwf_error *uwf_tracer_child_start_with_traps(pid_t pid);

/** Waits for a program that has been let go. If we are told to stop, it gets the signal too. */
void uwf_program_await(struct uwf_program_end *end);
/** Says how the program ended, unless it succeeded. */
void uwf_program_report(const struct uwf_program_end *end);
/** Does both once the results are out, and says why it waits. */
void uwf_program_see_out(struct uwf_program_end *end);
