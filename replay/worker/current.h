/**
 * The run in progress. It is a global because signal handlers, and the hooks that stand in for
 * libc's functions, have no argument through which to reach it.
 */
#pragma once

#include "replay/protocol.h"
#include "verdict/observation.h"

#include <setjmp.h>

struct uwf_current {
	struct uwf_control *control;
	struct uwf_target target;
	/** Whether the target or its set-up is running. If not, hooks only pass calls on. */
	volatile bool armed;
	/** Whether it is running as a signal handler. */
	volatile bool handling;
	bool native, exact, patient;
	struct {
		bool is_running;
		/** Other cases will run on what it leaves, so it sees only what they have in
		 * common. */
		bool is_shared;
		/** The enum uwf_setup_input that it has looked at. */
		unsigned inputs;
		/** It has called pthread_atfork(), and so would notice a fork. */
		bool watches_forks;
	} setup;
	struct uwf_snapshot view;
	/** Where sp was when the target started. */
	uint64_t entry_sp;
	struct uwf_observation seen;
	sigjmp_buf exit;
};

extern struct uwf_current uwf_current;

void uwf_current_init(struct uwf_control *control);

/** Goes back to `exit`. */
void uwf_current_leave(void) __attribute__((noreturn));

/**
 * Ends the run, from wherever in the target it has got to. @pc and @sp are where that is. With
 * @in_handler, the caller is the handler of a signal that struck there.
 */
void uwf_current_abandon(enum uwf_run_ending ending, const char *detail, uint64_t pc, uint64_t sp,
			 bool in_handler) __attribute__((noreturn));

/** The same, for the handler of the watchdog's signal. */
void uwf_current_time_out(uint64_t pc, uint64_t sp) __attribute__((noreturn));

/** For a function that the target called. */
#define UWF_ABANDON_CALLER(ending, detail)                                         \
	uwf_current_abandon(ending, detail, (uint64_t)__builtin_return_address(0), \
			    (uint64_t)__builtin_frame_address(0), false)

/** Whether the target is running and sees the recorded process at its own addresses. */
static inline bool uwf_current_is_replaying(void)
{
	return uwf_current.armed && uwf_current.native;
}
