// A decoder of branch traces: it turns `perf script` text into spans. Put your own in place of this
// one, which knows only calls, returns and tail calls.
#include "unwindfuzz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct thread {
	int pid, tid;
	uint64_t start_ns, ns;
	char **names;
	size_t depth;
};

static void open_frame(struct thread *thread, const char *name, size_t size)
{
	char **names = realloc(thread->names, (thread->depth + 1) * sizeof(*names));
	if (!names || !(names[thread->depth++] = strndup(name, size)))
		abort();
	thread->names = names;
	uwf_span_report(thread->pid, thread->tid, thread->ns, UWF_SPAN_BEGIN, name, size);
}

static void close_frames(struct thread *thread, size_t count)
{
	for (; count && thread->depth; count--) {
		char *name = thread->names[--thread->depth];
		uwf_span_report(thread->pid, thread->tid, thread->ns, UWF_SPAN_END, name,
				strlen(name));
		free(name);
	}
}

/** The size of the symbol in "SYMBOL+0xOFFSET (DSO)" or "[unknown] (DSO)". */
static size_t symbol_size(const char *location)
{
	size_t size = strcspn(location, " ");
	for (const char *at = location; (at = strstr(at, "+0x")); at++)
		size = (size_t)(at - location);
	return size;
}

static void follow(struct thread *thread, const char *flags, const char *name)
{
	size_t size = symbol_size(name);
	if (strncmp(flags, "call ", 5) == 0) {
		open_frame(thread, name, size);
		return;
	}
	if (strncmp(flags, "return ", 7) == 0)
		close_frames(thread, 1);
	const char *top = thread->depth ? thread->names[thread->depth - 1] : "";
	// A jump into another function is a tail call.
	if (strncmp(flags, "tr end", 6) != 0 && (strncmp(top, name, size) != 0 || top[size])) {
		close_frames(thread, 1);
		open_frame(thread, name, size);
	}
}

static void take_line(struct thread *threads, size_t *count, size_t max_count, const char *line)
{
	int pid, tid, flags_off = 0, name_off = 0;
	uint64_t seconds, ns;
	if (sscanf(line, "%d/%d %" SCNu64 ".%" SCNu64 ": %*u branches: %n", &pid, &tid, &seconds,
		   &ns, &flags_off) != 4)
		return;
	ns += seconds * 1000000000;
	struct thread *thread = threads;
	while (thread < threads + *count && thread->tid != tid)
		thread++;
	if (thread == threads + max_count)
		return;
	if (thread == threads + *count)
		threads[(*count)++] = (struct thread){
			pid, tid, .start_ns = thread == threads ? ns : threads->start_ns};
	if (ns > thread->start_ns + thread->ns)
		thread->ns = ns - thread->start_ns;
	const char *arrow = strstr(line, " => ");
	if (flags_off && arrow && sscanf(arrow, " => %*x %n", &name_off) == 0 && name_off)
		follow(thread, line + flags_off, arrow + name_off);
}

static void decode(const char *text, size_t size)
{
	struct thread threads[256];
	size_t count = 0;
	char *copy = strndup(text, size);
	for (char *rest = copy; rest;)
		take_line(threads, &count, sizeof(threads) / sizeof(*threads), strsep(&rest, "\n"));
	for (size_t i = 0; i < count; i++) {
		close_frames(&threads[i], SIZE_MAX);
		free(threads[i].names);
	}
	free(copy);
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .flags = UWF_TARGET_STATELESS, .decode = decode};
