/**
 * Takes one thread from each breakpoint through the instructions that are new, and checks the
 * unwind tables at each. It stops no thread itself: a source does that, live or under rr.
 */
#pragma once

#include "capture/stacks.h"
#include "core/handler_entry.h"
#include "fuzz/sweep/activation.h"
#include "fuzz/sweep/code/block.h"
#include "fuzz/sweep/handler/neighbours.h"

struct uwf_visitor;

/** What is done with a visited instruction. */
struct uwf_visit_client {
	/**
	 * Called at each new instruction, and again at one that turns out to be a suspect. Returns
	 * whether it wants a snapshot, and gives in @extent_out how much of the stacks.
	 */
	bool (*on_visit)(void *context, struct uwf_visitor *visitor, enum uwf_table_check check,
			 bool is_new, enum uwf_stack_extent *extent_out);
	/** While the thread is still there. @snapshot may be changed. */
	void (*on_snapshot)(void *context, struct uwf_visitor *visitor,
			    struct uwf_snapshot *snapshot, enum uwf_table_check check);
	/** Takes the reference to a snapshot, once it is known whether its tables are faulty. */
	void (*on_settled)(void *context, const struct uwf_visitor *visitor,
			   struct uwf_snapshot *snapshot, struct uwf_code_place place,
			   bool is_faulty);
	void *context;
	/** It wants no snapshot where the tables are right, so threads need not stop at each. */
	bool checks_only_tables;
};

/** Set the members down to `deliver`, and `thread.space`. Leave the rest zero. */
struct uwf_visitor {
	const struct uwf_visit_client *client;
	/** As the program knows them. */
	uint32_t pid, tid;
	/** A snapshot of the thread, with its modules and no true stack. NULL if the thread is
	 * gone. */
	struct uwf_snapshot *(*take)(struct uwf_visitor *visitor, enum uwf_stack_extent extent);
	/**
	 * For --handler: whether the signal would reach a handler now. If so, and unless they are
	 * NULL, gives @snapshot the signal and tells in @entry how it would be delivered.
	 */
	bool (*deliver)(struct uwf_visitor *visitor, struct uwf_snapshot *snapshot,
			struct uwf_handler_entry *entry);

	struct uwf_stopped_thread thread;
	struct uwf_instruction instruction;
	/** The calls that it has been stepped into, innermost last. Empty while it runs freely. */
	struct uwf_activation *activations;
	size_t activation_count;
	/** Where it will stop next, if it runs through a block and has kept its activations. */
	struct uwf_block_exits exits;
	/** How many instructions that are not new it will still be stepped through. */
	unsigned linger_count;
	/** For --handler, whose source sets their first members. */
	struct uwf_neighbours neighbours;
};

enum uwf_arrival {
	/** The thread has been set back to the breakpoint's own address. */
	UWF_ARRIVAL_BREAKPOINT,
	UWF_ARRIVAL_STEP,
	/** At the first instruction of a signal handler. */
	UWF_ARRIVAL_HANDLER,
	/** It has been interrupted for a burst. */
	UWF_ARRIVAL_SAMPLE,
};

/** Returns whether the thread is to be stepped. Otherwise it may run to its next breakpoint. */
bool uwf_visitor_arrive(struct uwf_visitor *visitor, const struct uwf_regs *regs,
			enum uwf_arrival arrival);

/** The step that was asked for will not be made: a signal has come first, or the thread is let go.
 */
void uwf_visitor_interrupt(struct uwf_visitor *visitor);
void uwf_visitor_deinit(struct uwf_visitor *visitor);
