/**
 * Works out a thread's true caller and true stack, although it ran unwatched before it stopped. An
 * instruction has the same frame as the one that led to it, and that one's rules have been checked.
 */
#pragma once

#include "fuzz/sweep/code/space.h"

enum { UWF_STACK_WINDOW_COUNT = 2, UWF_STACK_WINDOW_SIZE = 1024 };

/** A thread at one instruction. */
struct uwf_stopped_thread {
	struct uwf_space *space;
	struct uwf_regs regs;
	struct uwf_code_place place;
	/** What has been read of its memory at this stop. */
	struct uwf_stack_window {
		struct uwf_range range;
		uint8_t bytes[UWF_STACK_WINDOW_SIZE];
	} windows[UWF_STACK_WINDOW_COUNT];
	size_t read_count;
};

void uwf_stopped_thread_move(struct uwf_stopped_thread *thread, const struct uwf_regs *regs);
struct uwf_word_reader uwf_stopped_thread_memory(struct uwf_stopped_thread *thread);

/** `{0}` is not known. */
struct uwf_truth {
	/** The caller's pc, sp and callee-saved registers. */
	struct uwf_regs caller;
	/** The callee-saved registers were found by their values, and prove nothing against tables.
	 */
	bool is_derived;
	/** The function is a trampoline, so the caller's pc is no return address. */
	bool is_signal_frame;
};

/** For a thread that has just entered a function. */
struct uwf_truth uwf_truth_at_entry(struct uwf_stopped_thread *thread);
/** For one that has come to a module's instruction unwatched. */
struct uwf_truth uwf_truth_establish(struct uwf_stopped_thread *thread);

/** Whether a function could return to @addr. */
bool uwf_is_return_addr(const struct uwf_space *space, uint64_t addr);

/** Rules that give @truth for the thread's instruction, for tables that do not. May give NULL. */
struct uwf_unwind_rules *uwf_truth_derive_rules(struct uwf_stopped_thread *thread,
						const struct uwf_truth *truth);
/** Takes @rules, which may be NULL, as those of @place. */
void uwf_truth_keep_rules(struct uwf_code_place place, struct uwf_unwind_rules *rules);

/** Appends @truth's caller to the `true_frames` of @snapshot, which start with the thread's own. */
void uwf_true_stack_add(struct uwf_snapshot *snapshot, const struct uwf_truth *truth);
/** Goes on from there, for as long as the calls are ones whose rules are known to be right. */
void uwf_true_stack_extend(struct uwf_snapshot *snapshot, const struct uwf_space *space,
			   struct uwf_truth truth);
