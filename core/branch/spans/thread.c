#include "core/branch/spans/thread.h"

#include "base/range.h"

#include <stdlib.h>

static void start_afresh(struct uwf_span_thread *thread)
{
	thread->reset_ns = thread->timeline.origin_ns = thread->now_ns;
	thread->stack = (struct uwf_span_thread_stack){0, thread->now_ns, true};
	thread->left_kernel = false;
}

struct uwf_span_thread *uwf_span_thread_create(int32_t pid, int32_t tid, uint64_t ns,
					       const struct uwf_span_sink *sink)
{
	struct uwf_span_thread *thread = uwf_alloc(1, sizeof(*thread));
	thread->key = uwf_span_thread_key(pid, tid);
	thread->timeline = (struct uwf_timeline){.sink = sink, .pid = pid, .tid = tid};
	thread->recorded_ns = thread->now_ns = ns;
	start_afresh(thread);
	return thread;
}

void uwf_span_thread_destroy(struct uwf_span_thread *thread)
{
	if (!thread)
		return;
	UWF_EACH(frame, thread->frames.items, thread->frames.count)
		uwf_name_release(frame->name);
	uwf_timeline_deinit(&thread->timeline);
	free(thread->frames.items);
	free(thread->suspended.items);
	free(thread);
}

void uwf_span_thread_advance(struct uwf_span_thread *thread, uint64_t ns)
{
	thread->recorded_ns = ns;
	// Skip the reset's nanosecond. It is used by the spans that end and by inferred starts.
	uint64_t after_reset_ns = thread->reset_ns ? thread->reset_ns + 1 : 0;
	thread->now_ns = uwf_max(ns, uwf_max(thread->timeline.batch_ns, after_reset_ns));
}

static void queue(struct uwf_span_thread *thread, struct uwf_name *name,
		  enum uwf_timeline_mark mark)
{
	uwf_timeline_queue(&thread->timeline,
			   (struct uwf_timeline_entry){thread->now_ns, name, mark});
}

static void push(struct uwf_span_thread *thread, struct uwf_span_thread_frame frame)
{
	uwf_name_hold(frame.name);
	*UWF_VECTOR_PUSH(thread->frames) = frame;
}

void uwf_span_thread_open(struct uwf_span_thread *thread, struct uwf_span_thread_frame frame)
{
	queue(thread, frame.name, UWF_TIMELINE_BEGIN);
	push(thread, frame);
}

static void begin_at_birth(struct uwf_span_thread *thread, struct uwf_name *name,
			   enum uwf_timeline_mark mark)
{
	struct uwf_timeline_entry entry = {thread->stack.birth_ns, name, mark};
	if (thread->stack.can_backdate)
		uwf_timeline_backdate(&thread->timeline, entry);
	else
		queue(thread, name, mark);
}

void uwf_span_thread_infer(struct uwf_span_thread *thread, struct uwf_span_thread_frame frame)
{
	begin_at_birth(thread, frame.name, UWF_TIMELINE_INFERRED_BEGIN);
	push(thread, frame);
}

void uwf_span_thread_close_to(struct uwf_span_thread *thread, size_t depth)
{
	while (uwf_span_thread_depth(thread) > depth) {
		struct uwf_name *name = thread->frames.items[--thread->frames.count].name;
		queue(thread, name, UWF_TIMELINE_END);
		uwf_name_release(name);
	}
}

void uwf_span_thread_close(struct uwf_span_thread *thread, struct uwf_name *unknown)
{
	if (uwf_span_thread_depth(thread)) {
		uwf_span_thread_close_to(thread, uwf_span_thread_depth(thread) - 1);
	} else if (thread->stack.can_backdate && thread->stack.birth_ns == thread->now_ns) {
		queue(thread, unknown, UWF_TIMELINE_INSTANT);
	} else {
		begin_at_birth(thread, unknown, UWF_TIMELINE_BEGIN);
		queue(thread, unknown, UWF_TIMELINE_END);
	}
}

void uwf_span_thread_suspend(struct uwf_span_thread *thread)
{
	*UWF_VECTOR_PUSH(thread->suspended) = thread->stack;
	// If the first frame is emitted at the stack's birth, no start can be inferred before it.
	thread->stack = (struct uwf_span_thread_stack){thread->frames.count, thread->now_ns, false};
}

bool uwf_span_thread_resume(struct uwf_span_thread *thread)
{
	uwf_span_thread_close_to(thread, 0);
	if (!thread->suspended.count)
		return false;
	thread->stack = thread->suspended.items[--thread->suspended.count];
	return true;
}

void uwf_span_thread_restart(struct uwf_span_thread *thread, bool in_kernel)
{
	uwf_span_thread_close_to(thread, 0);
	if (!in_kernel) {
		thread->stack.birth_ns = thread->reset_ns;
		thread->stack.can_backdate = !thread->suspended.count;
		return;
	}
	// Do not spread the old stack's events past the new stack's birth.
	uwf_timeline_release(&thread->timeline, thread->now_ns);
	thread->stack.birth_ns = thread->timeline.origin_ns = thread->now_ns;
	thread->stack.can_backdate = !uwf_timeline_holds_since(&thread->timeline, thread->now_ns);
}

void uwf_span_thread_reset(struct uwf_span_thread *thread)
{
	struct uwf_timeline *timeline = &thread->timeline;
	uwf_timeline_emit_held(timeline);
	while (uwf_span_thread_resume(thread))
		continue;
	uwf_timeline_release(timeline, timeline->batch_ns);
	if (uwf_timeline_holds_since(timeline, thread->now_ns))
		uwf_timeline_emit_held(timeline);
	start_afresh(thread);
}

void uwf_span_thread_finish(struct uwf_span_thread *thread)
{
	thread->now_ns =
		uwf_max(thread->recorded_ns, uwf_max(thread->timeline.batch_ns, thread->reset_ns));
	uwf_span_thread_reset(thread);
	uwf_timeline_emit_held(&thread->timeline);
}
