/** One thread's call stacks, as the decoder changes them. Every change happens at `now_ns`. */
#pragma once

#include "core/branch/spans/timeline.h"

struct uwf_span_thread_frame {
	struct uwf_name *name;
	uint64_t addr;
};

struct uwf_span_thread_stack {
	/** Where its frames start among the thread's. */
	size_t base;
	uint64_t birth_ns;
	/** Whether a span can still begin at `birth_ns` and enclose all that the stack has had. */
	bool can_backdate;
};

struct uwf_span_thread {
	/** First, for searching. */
	uint64_t key;
	struct uwf_timeline timeline;
	/** The time in its last record, that time as events get it, and the last reset. */
	uint64_t recorded_ns, now_ns, reset_ns;
	/** The frames of the suspended stacks, then those of the current one. */
	UWF_VECTOR(struct uwf_span_thread_frame) frames;
	UWF_VECTOR(struct uwf_span_thread_stack) suspended;
	struct uwf_span_thread_stack stack;
	/** Tracing stopped on the way out of the kernel, so only the kernel is traced. */
	bool left_kernel;
};

struct uwf_span_thread *uwf_span_thread_create(int32_t pid, int32_t tid, uint64_t ns,
					       const struct uwf_span_sink *sink);
void uwf_span_thread_destroy(struct uwf_span_thread *thread);

/** Moves the clock to a record's time, but not back before an event or a reset. */
void uwf_span_thread_advance(struct uwf_span_thread *thread, uint64_t ns);

static inline size_t uwf_span_thread_depth(const struct uwf_span_thread *thread)
{
	return thread->frames.count - thread->stack.base;
}

void uwf_span_thread_open(struct uwf_span_thread *thread, struct uwf_span_thread_frame frame);

/** Opens @frame on an empty stack, as if called when the stack was born. */
void uwf_span_thread_infer(struct uwf_span_thread *thread, struct uwf_span_thread_frame frame);

void uwf_span_thread_close_to(struct uwf_span_thread *thread, size_t depth);

/** Closes the top frame. On an empty stack, a span called @unknown stands for the missing one. */
void uwf_span_thread_close(struct uwf_span_thread *thread, struct uwf_name *unknown);

/** Sets the current stack aside for a new one, as on entering the kernel. */
void uwf_span_thread_suspend(struct uwf_span_thread *thread);

/** Closes the current stack, and goes back to the one set aside. False if there is none. */
bool uwf_span_thread_resume(struct uwf_span_thread *thread);

/** Closes the current stack for a new one, born now if @in_kernel and else at the last reset. */
void uwf_span_thread_restart(struct uwf_span_thread *thread, bool in_kernel);

/** Closes every stack and starts afresh. */
void uwf_span_thread_reset(struct uwf_span_thread *thread);

/** Closes every stack at the thread's last time, and puts out all that is waiting. */
void uwf_span_thread_finish(struct uwf_span_thread *thread);
