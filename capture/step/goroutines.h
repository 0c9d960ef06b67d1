/**
 * Follows a call in a Go program while its goroutine is off the thread. The scheduler may bring it
 * back on any thread, and with its stack moved.
 */
#pragma once

#include "capture/step/shadow.h"

#include <sys/types.h>

/** All zero stands for none. */
struct uwf_goroutine {
	/** Of the runtime's `g`, which never moves. */
	uint64_t addr;
	struct uwf_range stack;
};

/** For a thread at the first instruction of a function. None if that is not Go code. */
struct uwf_goroutine uwf_goroutine_find(pid_t tid);

struct uwf_parked_call {
	pid_t pid;
	struct uwf_goroutine goroutine;
	/** Where it will go on, and its callers there. */
	struct uwf_frame at;
	struct uwf_shadow shadow;
};

/** Oldest first. `{0}` is empty. */
struct uwf_parked_calls {
	struct uwf_parked_call *items;
	size_t count;
};

void uwf_parked_calls_deinit(struct uwf_parked_calls *calls);

/** Takes over the shadow stack of @call. */
void uwf_parked_calls_add(struct uwf_parked_calls *calls, struct uwf_parked_call call);

/** Adds to the @count breakpoints in @addrs those for the latest calls. Returns the new count. */
size_t uwf_parked_calls_watch(const struct uwf_parked_calls *calls, pid_t pid, uint64_t *addrs,
			      size_t count, size_t max_count);

/** If thread @tid has come back to a call by being @at a place, gives it, as its stack now lies. */
bool uwf_parked_calls_take(struct uwf_parked_calls *calls, pid_t pid, pid_t tid,
			   struct uwf_frame at, struct uwf_parked_call *call_out);
