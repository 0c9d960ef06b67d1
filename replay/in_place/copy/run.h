/** One run of a handler in a copy. The files that have a part in it share this. */
#pragma once

#include "replay/in_place/copy/copy.h"
#include "verdict/observation.h"

/** Something that the handler did, which may turn out to be the verdict. */
struct uwf_incident {
	bool happened;
	uint64_t site_key;
	/** As in struct uwf_attempt. */
	struct uwf_snapshot *handler_state;
};

struct uwf_frame_trap {
	/** 0 if it is not set. */
	uint64_t addr;
	uint8_t original;
};

/** For replay/in_place/copy/frames.h. */
struct uwf_frame_reading {
	struct uwf_frame_trap traps[UWF_WALKERS_MAX];
	/** A bit for each walker. Each trap costs time, so a quick run watches those in use. */
	unsigned watched;
	/** The one that was entered last, its arguments, and whether it has yet to return. */
	const struct uwf_walker *walker;
	uint64_t array_addr, return_sp;
	int32_t room_count;
	bool is_walking;
	uint64_t *values;
	size_t value_count;
};

struct uwf_handler_run {
	struct uwf_copy *copy;
	struct uwf_sandbox *sandbox;
	const struct uwf_target_spec *limits;
	bool exact;
	struct uwf_observation seen;
	bool over;
	/** CPU time, with a fixed charge for each halt, and the sleep that has been asked for. */
	uint64_t busy_microseconds, slept_microseconds, clock_reading_count;

	/** What the handler believes of its thread. */
	uint64_t mask;
	struct uwf_action fault_actions[UWF_FAULT_SIGNAL_COUNT];
	struct uwf_range signal_stack;
	uint64_t held_size;
	uint64_t wait_count;
	/** It has blocked its signal itself, whether or not the kernel had. */
	bool blocks_own_signal;
	/** Bit N stands for the lock N of enum uwf_lock, which the interrupted code holds. */
	unsigned held_locks;
	/** It has been given an error that the kernel might not have. */
	bool was_misled;
	/** For replay/in_place/copy/answers.h. The second is what the process has, up to its `sp`.
	 */
	bool uses_answers;
	struct uwf_asked_call shared_call;

	/** A fault that was passed to the program's handler, which has not recovered yet. */
	struct uwf_incident fault_incident;
	struct uwf_fault fault;
	/** The stack that that handler may be using. */
	struct uwf_range fault_stack;
	uint64_t last_fault_key, repeat_count, delivery_count;

	/** The signal is to come again, after this many more system calls and then instructions. */
	bool awaits_reentry;
	uint64_t calls_left, steps_left;
	/** Its frame, once it has come. */
	uint64_t nested_frame_addr;

	struct uwf_frame_reading frames;

	struct uwf_incident ending_incident, unsafe_incident, deepest_incident;
	uint64_t deepest_addr;
};

static inline uint64_t uwf_run_reg(const struct uwf_handler_run *run, unsigned reg)
{
	return run->sandbox->regs.value[reg];
}

/** Notes where the handler is now. */
void uwf_run_note(struct uwf_handler_run *run, struct uwf_incident *incident);
void uwf_incident_clear(struct uwf_incident *incident);

/** Ends the run, where the handler is now. */
void uwf_run_end(struct uwf_handler_run *run, enum uwf_run_ending ending, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/** As that, but inside the program's handler for a fault, the verdict is that fault's crash. */
void uwf_run_give_up(struct uwf_handler_run *run, enum uwf_run_ending ending, const char *format,
		     ...) __attribute__((format(printf, 3, 4)));

void uwf_run_crash(struct uwf_handler_run *run, struct uwf_fault fault);

/** Whether @addr is in the part of the stack that the handler is using, or just beyond. */
bool uwf_run_is_stack(const struct uwf_handler_run *run, uint64_t addr);

uint64_t uwf_run_allowed_size(const struct uwf_handler_run *run);

/** As on the way into a fault handler, or into rr's system call hook. */
bool uwf_run_has_switched_stacks(const struct uwf_handler_run *run);

/** Hands a real fault to the program's handler for it, or ends the run. */
void uwf_run_deliver_fault(struct uwf_handler_run *run, struct uwf_fault fault);
/** Starts the handler again from where it is, unless no handler would have room there. */
void uwf_run_reenter(struct uwf_handler_run *run);
/** For rt_sigreturn. */
void uwf_run_return(struct uwf_handler_run *run);

/** Ends a run that has taken too long, waited too often or written too much. */
void uwf_run_check_limits(struct uwf_handler_run *run, uint64_t limit_microseconds);
/** Completes the observation of a run that is over. Its pages must have been collected. */
void uwf_run_observe(struct uwf_handler_run *run);
