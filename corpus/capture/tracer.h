/** Follows every thread and child of a program with ptrace, and keeps its job control as it was. */
#pragma once

#include "core/error.h"
#include "core/snapshot.h"
#include "corpus/capture/process.h"

#include <signal.h>
#include <sys/types.h>
#include <sys/user.h>

struct uwf_thread {
	pid_t tid, pid;
	/** It is in a stop for job control, where it stays until SIGCONT. */
	bool suspended;

	/** For live.h: the mappings that were last seen, and their layout. */
	struct uwf_bytes maps_text;
	struct uwf_layout *layout;
	uint64_t initial_sp;

	/** For the recorder: a snapshot that waits for the thread to enter its handler. */
	struct uwf_snapshot *pending;
	/** For the recorder: it has been interrupted to take a sample. */
	bool sampled;

	/** For fuzzing in place: the signal whose handler it is stepping into, or zeros. */
	siginfo_t arriving;

	/** For step/stepper.h. */
	struct uwf_track *track;

	/** For syscall_repair.h. */
	struct {
		enum { UWF_WRITE_NONE, UWF_WRITE_RESTARTING, UWF_WRITE_ENTERED } write_state;
		struct user_regs_struct regs;
		bool times_out;
	} repair;
};

enum uwf_stop_kind {
	/** `signal` is about to be delivered. */
	UWF_STOP_SIGNAL,
	/** After uwf_tracer_interrupt(), and before a new thread's first instruction. */
	UWF_STOP_INTERRUPT,
	UWF_STOP_SYSCALL,
	/** It has been stopped for job control, or continued after that. */
	UWF_STOP_JOB_CONTROL,
	/** A fork, clone or exec. */
	UWF_STOP_OTHER,
};

struct uwf_stop {
	struct uwf_thread *thread;
	enum uwf_stop_kind kind;
	int signal;
};

/** `{0}` traces nothing. */
struct uwf_tracer {
	struct uwf_thread **threads;
	size_t thread_count;
	/** The program, if it was launched here, until it ends. `status` is then as from waitpid().
	 */
	pid_t child;
	int status;
	sigset_t old_mask;
	struct sigaction old_child_action;
	bool started;
	/** The launched program's exec, if it came before the first wait. */
	struct uwf_stop early_stop;
	/** Of the thread that was looked at last. */
	struct uwf_proc_file maps_file, stat_file;
	/** How many waits are to sleep at once, since spinning has been in vain. */
	unsigned restful_count;
	/** If set, it is called before a thread that has ended or been let go is destroyed. */
	void (*on_forget)(void *context, struct uwf_thread *thread);
	void *forget_context;
};

/** Runs @argv with this process's environment, descriptors and signal settings, up to its exec. */
UWF_CHECKED struct uwf_error *uwf_tracer_launch(struct uwf_tracer *tracer, char *const *argv);
UWF_CHECKED struct uwf_error *uwf_tracer_attach(struct uwf_tracer *tracer, pid_t pid);

/** Threads that are still attached run on, and are let go when this process ends. */
void uwf_tracer_deinit(struct uwf_tracer *tracer);

/** Returns false if no thread stops in time, one ends, or a signal to this process comes first. */
bool uwf_tracer_wait(struct uwf_tracer *tracer, double seconds, struct uwf_stop *stop_out);

/** Whether it is the trap that ends a step, as into a handler, and no signal of the program. */
bool uwf_stop_ends_step(const struct uwf_stop *stop);

enum uwf_resume { UWF_RESUME_RUN, UWF_RESUME_STEP, UWF_RESUME_TO_SYSCALL, UWF_RESUME_DETACH };

/** Ends a stop, delivering @signal unless it is 0. Detaching destroys @thread. */
void uwf_tracer_resume(struct uwf_tracer *tracer, struct uwf_thread *thread, enum uwf_resume how,
		       int signal);

void uwf_tracer_interrupt(const struct uwf_thread *thread);

/** NULL if it is not traced. */
struct uwf_thread *uwf_tracer_find(const struct uwf_tracer *tracer, pid_t tid);
