/**
 * Keeps the thread that is being stepped on the tracer's CPU, since waking another CPU can take
 * many times as long as a step. It must get its own CPUs back before it makes a system call.
 */
#pragma once

#include "process/pin.h"

/** `{0}` has no thread. */
struct uwf_shared_cpu {
	pid_t tid;
	struct uwf_pin tracer, thread;
};

/** Lets go of any other thread. One that may not use this CPU is left where it is. */
void uwf_shared_cpu_take(struct uwf_shared_cpu *shared, pid_t tid);
void uwf_shared_cpu_release(struct uwf_shared_cpu *shared);
