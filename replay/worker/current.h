/** The run in progress, for the signal handlers and hooks that watch it. */
#pragma once

#include "core/rebase.h"
#include "core/result.h"
#include "replay/protocol.h"

#include <setjmp.h>

enum { UWF_FRAMES_MAX = 1 << 20 };

/** Why a run ended. */
struct uwf_outcome {
	enum uwf_verdict verdict;
	struct uwf_fault fault;
	struct uwf_gap gap;
	/** How many the target reported. At most UWF_FRAMES_MAX are stored. */
	size_t frame_count;
	struct uwf_frame *frames;
	/** A cheap stand-in for the signature. Unlike an address, it is the same in every worker.
	 */
	uint64_t site_key;
	/** As in struct uwf_result. */
	const char *detail, *subject;
	uint64_t stack_peak_size;
	uint32_t wrong_index;
	/** The target did not return. */
	bool abandoned;
	/** It called uwf_walk_give_up(). */
	bool gave_up;
};

struct uwf_current {
	struct uwf_control *control;
	struct uwf_target target;
	/** Whether the target is running, its set-up included. Hooks do nothing of their own
	 * otherwise. */
	volatile bool armed;
	/** Whether it is running as a signal handler. */
	volatile bool handling;
	bool native, exact, patient;
	struct uwf_snapshot view;
	/** How the view has been moved from its recorded addresses. */
	const struct uwf_rebase *rebase;
	/** Where sp was when the target started. */
	uint64_t entry_sp;
	struct uwf_outcome outcome;
	sigjmp_buf exit;
};

extern struct uwf_current uwf_current;

void uwf_current_init(struct uwf_control *control);

/** Goes back to `exit`. */
void uwf_current_leave(void) __attribute__((noreturn));

/** A key for the instruction at @pc, as reached with the stack at @sp. */
uint64_t uwf_current_site_key(uint64_t pc, uint64_t sp);

/**
 * Ends the run, from wherever in the target it has got to. @pc and @sp are where that is. With
 * @in_handler, the caller is the handler of a signal that struck there.
 */
void uwf_current_abandon(enum uwf_verdict verdict, const char *detail, uint64_t pc, uint64_t sp,
			 bool in_handler) __attribute__((noreturn));

/** For a function that the target called. */
#define UWF_ABANDON_CALLER(verdict, detail)                                         \
	uwf_current_abandon(verdict, detail, (uint64_t)__builtin_return_address(0), \
			    (uint64_t)__builtin_frame_address(0), false)

/** Sets the verdict of a run that has ended. A quick run is spared the words. */
void uwf_current_judge(enum uwf_verdict verdict, uint64_t site_key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/** Whether the target is running and sees the recorded process at its own addresses. */
static inline bool uwf_current_is_replaying(void)
{
	return uwf_current.armed && uwf_current.native;
}
