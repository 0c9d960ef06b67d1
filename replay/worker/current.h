/** The run in progress, for the signal handlers and hooks that watch it. */
#pragma once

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
	/** A sentence, or NULL. */
	const char *detail;
	/** The target did not return. */
	bool abandoned;
};

struct uwf_current {
	struct uwf_control *control;
	/** Whether the target is running. Hooks do nothing of their own otherwise. */
	volatile bool armed;
	bool native, exact, patient;
	struct uwf_snapshot view;
	/** The top of the stack that the target runs on. */
	uint8_t *stack_top;
	struct uwf_outcome outcome;
	sigjmp_buf exit;
};

extern struct uwf_current uwf_current;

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
