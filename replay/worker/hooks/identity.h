/**
 * Hides from a target that it runs in a fork of the process that called its `setup`. If that has
 * asked for the process's or the thread's id, the fork answers to the same one.
 */
#pragma once

#include "replay/worker/hooks/imports.h"

#include <sys/types.h>

extern const struct uwf_hook uwf_identity_hooks[];

/** Call in each copy that the worker forks. */
void uwf_identity_note_fork(void);

/** The kernel's id for what the target knows as @id. */
pid_t uwf_identity_real(long id);

/** As syscall(), with the ids in its arguments and its result translated. */
long uwf_identity_syscall(long number, long a, long b, long c, long d, long e, long f);
