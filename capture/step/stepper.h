/**
 * Single-steps each call of one function, in every traced thread, and shows a watcher what runs.
 * Outside that function, threads run at full speed.
 */
#pragma once

#include "capture/step/changes.h"
#include "capture/step/entries.h"
#include "capture/step/goroutines.h"
#include "capture/step/jit_calls.h"
#include "process/ptrace/tracer.h"

/** A thread, as the stepper follows it. */
struct uwf_track {
	struct uwf_thread *thread;
	/** Empty unless the thread is being stepped. */
	struct uwf_shadow shadow;
	/** Where it is, and the instruction there, which has not run yet. */
	struct uwf_cpu_state cpu;
	struct uwf_instruction instruction;
	/** For the watcher, which must release it in `leave`. */
	void *watched;

	struct uwf_entries entries;
	uint64_t breakpoints[UWF_BREAKPOINT_MAX];
	size_t breakpoint_count;
	bool is_armed, was_stepped, in_kernel, may_restart;
	struct uwf_step_changes changes;
	/** If not 0, what is being stepped is this resolver, which the watcher does not see. */
	uint64_t resolver_addr;
	struct uwf_jit_thread jit;
	/** The one that runs the call, and the step count up to which Go may not preempt it. */
	struct uwf_goroutine goroutine;
	uint64_t unpreempted_count;
};

/** What has just run. The track already shows the place, and the shadow stack, that it led to. */
struct uwf_step {
	/** All zero if `enters_handler`. */
	struct uwf_instruction instruction;
	struct uwf_frame from;
	/** No instruction ran: the kernel has called a signal handler. */
	bool enters_handler;
	/** A function was left by other means than returning. It was entered at `left_serial`. */
	bool switches;
	uint64_t left_serial;
};

/** The thread is stopped during each of these, unless it has ended. */
struct uwf_watcher {
	void *context;
	void (*arrive)(void *context, struct uwf_track *track);
	void (*retire)(void *context, struct uwf_track *track, const struct uwf_step *step);
	/** Stepping has ended. The shadow stack is empty if that is because the function has. */
	void (*leave)(void *context, struct uwf_track *track);
	/**
	 * In a Go program, it is shown only what runs on the goroutine's own stack. A call then
	 * comes in pieces, and each ends as if the function had.
	 */
	bool follows_goroutines;
};

struct uwf_stepper {
	struct uwf_track **tracks;
	size_t track_count;
	struct uwf_watcher watcher;
	struct uwf_entry_finder finder;
	struct uwf_disassembler *disassembler;
	struct uwf_parked_calls parked;
	/** Whether any thread has been searched for the function, and how often it was entered. */
	bool has_searched;
	uint64_t call_count;
	/** The first failure. The caller should then let the threads go. */
	struct uwf_error *err;
};

/** The functions below serve as the members of a struct uwf_tracer_client. */
UWF_CHECKED struct uwf_error *uwf_stepper_init(struct uwf_stepper *stepper, const char *function,
					       struct uwf_jit *jit, struct uwf_watcher watcher);
void uwf_stepper_deinit(struct uwf_stepper *stepper);

/** Call now and then: nothing stops a thread when a runtime names more JIT code. */
void uwf_stepper_poll(struct uwf_stepper *stepper);

/** Call at every stop. Returns true if the stepper caused it, so that no signal is to be passed. */
bool uwf_stepper_handle(struct uwf_stepper *stepper, struct uwf_thread *thread,
			const struct uwf_stop *stop);

/** Call last at a stop, for how to resume. @enters_handler: a caught signal will be delivered. */
enum uwf_resume uwf_stepper_proceed(struct uwf_stepper *stepper, struct uwf_thread *thread,
				    bool enters_handler);

/**
 * Call instead of that to remove the stepper's changes from the thread. Returns false if a trap is
 * pending: resume with UWF_RESUME_STEP, and try again at the next stop.
 */
bool uwf_stepper_release(struct uwf_stepper *stepper, struct uwf_thread *thread);

void uwf_stepper_forget(struct uwf_stepper *stepper, const struct uwf_thread *thread);
