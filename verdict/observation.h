/**
 * What was seen of one run of a target, with no conclusion drawn. Every back end fills in as much
 * as it can watch, and leaves the rest zero. verdict/judge.h makes a result of it.
 */
#pragma once

#include "verdict/walk.h"

enum uwf_run_ending {
	UWF_RUN_RETURNED,
	/** The case cannot be run, or run further, in a way that says anything about the target. */
	UWF_RUN_UNTESTABLE,
	/** A fatal signal, a sanitizer's report, or the end of the process. */
	UWF_RUN_DIED,
	/** It was stopped at a limit. */
	UWF_RUN_OVER_TIME,
	UWF_RUN_OVER_MEMORY,
	UWF_RUN_OVER_OUTPUT,
	UWF_RUN_OVER_STACK,
};

struct uwf_stack_use {
	/** The most that the handler used, and how much it was allowed. */
	uint64_t peak_size, allowed_size;
	bool overflowed;
	/** The stack ended before the budget did. */
	bool was_short;
	/** The site key of the deepest call. */
	uint64_t site_key;
	/** Where it changed the interrupted code's memory, or 0. */
	uint64_t overwritten_addr;
};

/** A call of a function that is not async-signal-safe. */
struct uwf_unsafe_call {
	/** NULL if there was none. */
	const char *name;
	/** The function takes a lock that the interrupted code holds. */
	bool deadlocks;
	uint64_t site_key;
};

/** Nothing in it is owned, and nothing that works on it allocates: the heap may be damaged. */
struct uwf_observation {
	/** The case as the target saw it, which notes its gaps in `gap`. Needed to judge a walk. */
	const struct uwf_snapshot *view;
	/** enum uwf_target_flags */
	uint64_t target_flags;
	/** What the target declares, and what the user allows, as in verdict/safe_calls.h. */
	const char *habits, *allowed_calls;
	/** Skip the formatting of details. A fuzzer does not read them. */
	bool is_brief;

	enum uwf_run_ending ending;
	/** These describe the ending, and become the members of the same name in the result. */
	const char *detail, *subject;
	uint64_t site_key;
	struct uwf_fault fault;
	bool abandoned;

	struct uwf_gap gap;
	struct uwf_walk walk;
	/** A decoder's reports, or unwind tables, contradict the truth. `subject` says how. */
	bool misdecoded;
	struct uwf_stack_use stack;
	/** The signal frame as the handler got it and as it left it. Both may be empty. */
	const struct uwf_arch *frame_arch;
	struct uwf_reader frame_before, frame_after;
	/** What the word below the interrupted sp holds after the run. 0 if that is not known. */
	uint64_t word_below_sp;
	struct uwf_unsafe_call unsafe_call;
	bool changed_errno;
	int errno_after;

	/** Room for the strings of the observation and of its result. */
	struct {
		char subject[160], detail[512];
	} text;
};

void uwf_observation_init(struct uwf_observation *seen);
/** Sets `detail`, unless the observation is brief. */
void uwf_observation_describe(struct uwf_observation *seen, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void uwf_observation_vdescribe(struct uwf_observation *seen, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

/** The value that errno has when a handler starts. No error has it, so any store to it shows. */
enum { UWF_ERRNO_MARK = 0x5afe };
/** With less stack than this below the signal frame, nearly every handler would fail. */
enum { UWF_LEAST_ROOM_SIZE = 4096 };

/** The site key of the instruction at @pc, when the target has @depth_size bytes on its stack. */
uint64_t uwf_site_key(uint64_t pc, uint64_t depth_size);
/** The site key of a failure that is told apart only by its subject. */
uint64_t uwf_subject_key(const char *subject);
