/**
 * The stop loop. It follows every thread and child of a program, calls a client at each stop, and
 * keeps the program's signals, system calls and job control as they would have been.
 */
#pragma once

#include "base/observer.h"
#include "process/launch.h"
#include "process/proc.h"
#include "process/ptrace/syscall_repair.h"

struct uwf_thread {
	pid_t tid, pid;
	/** The client's own. It must be released in `on_forget`. */
	void *data;
	/** It ran before it was traced. */
	bool was_attached;
	/** It is in a stop for job control, where it stays until SIGCONT. */
	bool suspended;
	/** uwf_tracer_request_sample() has asked for a stop that has not come yet. */
	bool sample_is_due;
	/** It is being stepped into a signal handler: for `on_handler`, or for any reason. */
	bool enters_handler, steps_into_handler;
	struct uwf_repair repair;
	/** While detaching: a repair ended at its last stop, and may begin again at the next. */
	bool is_between_repairs;
};

/** Each member may be NULL. The thread is stopped during each call, except the last two. */
struct uwf_tracer_client {
	/** First at every stop. True if the client caused it, so that no signal is passed on. */
	bool (*on_stop)(void *context, struct uwf_thread *thread, const struct uwf_stop *stop);
	/** Before a signal is delivered. If it @is_caught, returning true asks for `on_handler`. */
	bool (*on_signal)(void *context, struct uwf_thread *thread, int signal, bool is_caught);
	/** At the first instruction of that signal's handler. */
	void (*on_handler)(void *context, struct uwf_thread *thread);
	/** At the stop that uwf_tracer_request_sample() asked for. */
	void (*on_sample)(void *context, struct uwf_thread *thread);
	/** How to resume. The default is to run. @is_caught: a handler is about to start. */
	enum uwf_resume (*choose_resume)(void *context, struct uwf_thread *thread, bool is_caught);
	/** Before detaching. If false, the thread is stepped and this is called again. */
	bool (*release)(void *context, struct uwf_thread *thread);
	/** Last after every stop, for work that the program need not wait for. */
	void (*on_resumed)(void *context, const struct uwf_stop *stop);
	/** The thread has ended, called exec or been let go. */
	void (*on_forget)(void *context, struct uwf_thread *thread);
};

/** Set the first three members, and leave the rest zero. */
struct uwf_tracer {
	const struct uwf_tracer_client *client;
	void *context;
	/** If set, detaching waits for the calls that it must finish until the user interrupts. */
	const struct uwf_observer *observer;

	struct uwf_thread **threads;
	size_t thread_count;
	/** The program, if it was launched here. */
	struct uwf_program_end program;
	/** Detaching first waits for interrupted calls to finish, and later gives up on them. */
	enum { UWF_TRACER_FOLLOWING, UWF_TRACER_DETACHING, UWF_TRACER_DETACHING_NOW } phase;
	sigset_t old_mask;
	struct sigaction old_child_action;
	bool started;
	/** The launched program's exec, if it came before the loop started. */
	struct uwf_stop early_stop;
	/** Of the thread that was looked at last. */
	struct uwf_proc_file stat_file;
	/** How many more waits go straight to sleep, since spinning has not paid lately. */
	unsigned sleeping_wait_count;
};

/**
 * Runs @argv, up to its exec, with this process's environment, descriptors and signal settings. If
 * @argv is NULL, it attaches to @pid instead.
 */
UWF_CHECKED struct uwf_error *uwf_tracer_start(struct uwf_tracer *tracer, char *const *argv,
					       pid_t pid);
/** Threads that are still attached run on, and are let go when this process ends. */
void uwf_tracer_deinit(struct uwf_tracer *tracer);

/** A good wait for a client that has nothing due. */
#define UWF_TRACER_IDLE_SECONDS 0.05

/**
 * Handles stops until no thread is left. Before each wait it calls @poll, which returns how many
 * seconds that wait may take, or a negative number to end the loop.
 */
void uwf_tracer_run(struct uwf_tracer *tracer, double (*poll)(void *context), void *context);
/** Lets every thread go. The client is called at the stops that this takes. */
void uwf_tracer_detach(struct uwf_tracer *tracer);

/** Makes a running thread stop soon. */
void uwf_tracer_interrupt(const struct uwf_thread *thread);
/** The same, with a call of `on_sample`. */
void uwf_tracer_request_sample(struct uwf_thread *thread);

/**
 * Prepares a stopped thread to make system calls for us. If this process is killed before
 * uwf_tracer_end_calls(), so are the program and any copy, which would else run on with our
 * registers. Returns whether the thread's seccomp filter is suspended until then: that takes
 * CAP_SYS_ADMIN, and no filter on this process.
 */
bool uwf_tracer_begin_calls(const struct uwf_thread *thread);
void uwf_tracer_end_calls(const struct uwf_thread *thread);

/** No other thread of the process runs until the client returns. False if one did not stop. */
bool uwf_tracer_hold_others(const struct uwf_tracer *tracer, const struct uwf_thread *thread);

struct uwf_thread *uwf_tracer_find(const struct uwf_tracer *tracer, pid_t tid);
