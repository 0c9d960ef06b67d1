#include "capture/rr/events.h"

#include "base/text.h"
#include "capture/maps_edit.h"
#include "capture/rr/capnp.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Where Cap'n Proto puts the fields of rr's src/rr_trace.capnp. The schema only ever grows, so
// these hold for every trace of version 85. Each is a byte offset and a size, or a pointer's index.
#define FRAME_TID 0, 4
#define FRAME_ARCH 4, 2
#define FRAME_KIND 6, 2
#define FRAME_SECONDS 16, 8
#define FRAME_SYSCALL_STATE 26, 2
#define FRAME_SYSCALL 28, 4
#define WRITE_ADDR 8, 8
#define WRITE_SIZE 16, 8
#define HOLE_SIZE 8, 8
#define TASK_EVENT 0, 8
#define TASK_TID 8, 4
#define TASK_PARENT 12, 4
#define TASK_CLONE_FLAGS 16, 4
#define TASK_KIND 24, 2
#define MMAP_EVENT 0, 8
#define MMAP_START 8, 8
#define MMAP_END 16, 8
#define MMAP_DEVICE 24, 8
#define MMAP_INODE 32, 8
#define MMAP_PROT 40, 4
#define MMAP_FLAGS 44, 4
#define MMAP_FILE_OFF 48, 8
#define MMAP_SOURCE 68, 2
#define MMAP_FILE_SIZE 72, 8
#define MMAP_FILE_TIME 80, 8
enum { FRAME_WRITES = 0, FRAME_REGS = 1, FRAME_SIGNAL = 3, FRAME_MPROTECTS = 3 };
enum { WRITE_HOLES = 0, MMAP_NAME = 0, MMAP_BACKING = 1 };
enum { SYSCALL_EXITING = 2 };
enum { KIND_GROW_MAP = 5, KIND_SIGNAL, KIND_HANDLER = 8, KIND_EXIT, KIND_FLUSH, KIND_SYSCALL };
enum { TASK_CLONE, TASK_EXEC };
enum { SOURCE_ZERO = 0, SOURCE_FILE = 2 };

struct task {
	/** The thread's id, in the first bytes. */
	struct uwf_id key;
	size_t image, signal_stack;
	/** One more than the index of its last signal. */
	size_t last_signal;
	/** The memory that rr keeps for it. */
	struct uwf_range scratch, syscall_buffer;
	/** That of its system call, whose result may take the register over. */
	uint64_t first_argument;
};

/** A stream of messages, read one ahead. */
struct source {
	struct uwf_rr_stream stream;
	struct uwf_capnp_message message;
	struct uwf_capnp_struct next;
	bool has_next;
};

struct scan {
	struct uwf_rr_trace *trace;
	struct source events, tasks, mmaps;
	struct uwf_rr_stream data;
	struct uwf_id_set threads;
	/** A new task, whose scratch memory is yet to be recorded in an event of its parent. */
	struct task *newborn;
	uint64_t event, data_off;
	double first_seconds;
};

/** On the recording machine's monotonic clock. */
static double seconds_of(struct uwf_capnp_struct frame)
{
	uint64_t bits = uwf_capnp_number(frame, FRAME_SECONDS);
	double seconds;
	memcpy(&seconds, &bits, sizeof(seconds));
	return seconds;
}

static void advance(struct source *source)
{
	source->has_next = uwf_capnp_read(&source->stream, &source->message, &source->next);
}

static struct task *task_of(struct scan *scan, uint64_t tid)
{
	bool is_new;
	struct task *task =
		uwf_id_set_get(&scan->threads, uwf_id_of_number(tid), sizeof(*task), &is_new);
	if (is_new)
		task->image = SIZE_MAX;
	return task;
}

static size_t add_image(struct uwf_rr_trace *trace, struct uwf_rr_image image)
{
	*UWF_APPEND(trace->images, trace->image_count) = image;
	return trace->image_count - 1;
}

static struct uwf_rr_moment moment_of(const struct scan *scan, const struct task *task)
{
	bool has_image = scan->trace->images && task->image != SIZE_MAX;
	return (struct uwf_rr_moment){
		scan->event, has_image ? scan->trace->images[task->image].space : SIZE_MAX};
}

static void note_maps_may_change(struct scan *scan, const struct task *task)
{
	size_t space = moment_of(scan, task).space;
	if (scan->trace->images && space != SIZE_MAX)
		scan->trace->images[space].maps_event = scan->event;
}

static void drop_scratch(struct scan *scan, struct task *task)
{
	note_maps_may_change(scan, task);
	const struct uwf_range ranges[] = {task->scratch, task->syscall_buffer};
	UWF_EACH(range, ranges, UWF_COUNT(ranges))
		uwf_rr_changes_note_call(
			&scan->trace->changes, moment_of(scan, task),
			&(struct uwf_rr_call){.kind = UWF_RR_CALL_MUNMAP,
					      .arguments = {range->start, range->size}});
	task->scratch = task->syscall_buffer = (struct uwf_range){0};
}

static void note_clone(struct scan *scan, struct uwf_capnp_struct record, uint32_t tid)
{
	const struct task *parent = task_of(scan, uwf_capnp_number(record, TASK_PARENT));
	struct task *task = task_of(scan, tid);
	scan->newborn = task;
	uint64_t flags = uwf_capnp_number(record, TASK_CLONE_FLAGS);
	bool keeps_signal_stack = (flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM;
	task->signal_stack = keeps_signal_stack ? parent->signal_stack : 0;
	task->image = parent->image;
	if (flags & CLONE_THREAD || parent->image == SIZE_MAX)
		return;
	struct uwf_rr_image image = scan->trace->images[parent->image];
	image.pid = tid;
	image.start_event = scan->event - 1;
	size_t parent_space = image.space;
	if (!(flags & CLONE_VM))
		image.space = scan->trace->image_count;
	task->image = add_image(scan->trace, image);
	if (!(flags & CLONE_VM))
		uwf_rr_changes_note_fork(&scan->trace->changes, moment_of(scan, task),
					 parent_space);
}

static void note_exec(struct scan *scan, uint32_t tid)
{
	struct task *task = task_of(scan, tid);
	uint32_t pid = task->image == SIZE_MAX ? tid : scan->trace->images[task->image].pid;
	drop_scratch(scan, task);
	// A thread that calls exec takes over its leader's id.
	struct task *leader = task_of(scan, pid);
	leader->image = task->image =
		add_image(scan->trace, (struct uwf_rr_image){.pid = pid,
							     .start_event = scan->event,
							     .space = scan->trace->image_count});
	leader->signal_stack = task->signal_stack = 0;
}

static void note_tasks(struct scan *scan)
{
	for (struct source *tasks = &scan->tasks;
	     tasks->has_next && uwf_capnp_number(tasks->next, TASK_EVENT) <= scan->event;
	     advance(tasks)) {
		uint32_t tid = (uint32_t)uwf_capnp_number(tasks->next, TASK_TID);
		uint64_t kind = uwf_capnp_number(tasks->next, TASK_KIND);
		if (kind == TASK_CLONE)
			note_clone(scan, tasks->next, tid);
		else if (kind == TASK_EXEC)
			note_exec(scan, tid);
	}
}

static void note_mmap(struct scan *scan, struct uwf_capnp_struct record, bool by_program)
{
	struct uwf_rr_trace *trace = scan->trace;
	uint64_t source = uwf_capnp_number(record, MMAP_SOURCE);
	uint64_t prot = uwf_capnp_number(record, MMAP_PROT);
	if (source == SOURCE_ZERO && !by_program && prot == (PROT_READ | PROT_WRITE | PROT_EXEC))
		*UWF_APPEND(trace->scratches, trace->scratch_count) = uwf_range_between(
			uwf_capnp_number(record, MMAP_START), uwf_capnp_number(record, MMAP_END));
	if (source != SOURCE_FILE)
		return;
	UWF_AUTO(uwf_freep) char *name = uwf_reader_text(uwf_capnp_bytes(record, MMAP_BACKING));
	*UWF_APPEND(trace->files, trace->file_count) = (struct uwf_rr_file){
		.event = scan->event,
		.device = uwf_capnp_number(record, MMAP_DEVICE),
		.inode = uwf_capnp_number(record, MMAP_INODE),
		.size = uwf_capnp_number(record, MMAP_FILE_SIZE),
		.modified = uwf_capnp_number(record, MMAP_FILE_TIME),
		.path = name[0] == '/' ? UWF_TAKE(name)
				       : uwf_alloc_format("%s/%s", trace->path, name),
	};
}

static void note_mapped(struct scan *scan, struct task *task, struct uwf_capnp_struct record,
			const struct uwf_rr_call *call)
{
	UWF_AUTO(uwf_freep) char *name = uwf_reader_text(uwf_capnp_bytes(record, MMAP_NAME));
	struct uwf_maps_entry entry = {
		.mapping.range = uwf_range_between(uwf_capnp_number(record, MMAP_START),
						   uwf_capnp_number(record, MMAP_END)),
		.mapping.file_off = uwf_capnp_number(record, MMAP_FILE_OFF),
		.mapping.flags = uwf_maps_flags(uwf_capnp_number(record, MMAP_PROT),
						uwf_capnp_number(record, MMAP_FLAGS)),
		.mapping.name = name,
		.device = uwf_capnp_number(record, MMAP_DEVICE),
		.inode = uwf_capnp_number(record, MMAP_INODE),
	};
	if (strstr(name, "rr-shared-syscallbuf"))
		task->syscall_buffer = entry.mapping.range;
	uwf_rr_changes_note_mapping(&scan->trace->changes, moment_of(scan, task), &entry,
				    call ? call->kind : UWF_RR_CALL_OTHER);
}

static void note_new_signal_stack(struct uwf_rr_trace *trace, struct task *task)
{
	task->signal_stack = trace->signal_stack_count;
	UWF_APPEND(trace->signal_stacks, trace->signal_stack_count)->known = false;
}

static void note_syscall(struct scan *scan, struct task *task, const struct uwf_rr_call *call)
{
	struct uwf_rr_trace *trace = scan->trace;
	if (call->kind == UWF_RR_CALL_SIGACTION) {
		size_t *last = &trace->images[task->image].last_action;
		if (!call->arguments[1] || call->result ||
		    uwf_capnp_number(scan->events.next, FRAME_SYSCALL_STATE) != SYSCALL_EXITING)
			return;
		*UWF_APPEND(trace->actions, trace->action_count) =
			(struct uwf_rr_action){scan->event, (uint32_t)call->arguments[0],
					       call->arguments[1], task->image, *last};
		*last = trace->action_count;
	} else if (call->kind == UWF_RR_CALL_SIGALTSTACK && call->arguments[0]) {
		note_new_signal_stack(trace, task);
	} else if (call->kind != UWF_RR_CALL_SIGALTSTACK && call->kind != UWF_RR_CALL_OTHER) {
		note_maps_may_change(scan, task);
		if (uwf_capnp_number(scan->events.next, FRAME_SYSCALL_STATE) == SYSCALL_EXITING)
			uwf_rr_changes_note_call(&trace->changes, moment_of(scan, task), call);
	}
}

static void note_signal(struct scan *scan, struct task *task, struct uwf_reader regs)
{
	struct uwf_capnp_struct frame = scan->events.next;
	struct uwf_rr_signal signal = {
		.event = scan->event,
		.tid = (uint32_t)uwf_capnp_number(frame, FRAME_TID),
		.image = task->image,
		.seconds = seconds_of(frame) - scan->first_seconds,
		.maps_version = scan->trace->images[moment_of(scan, task).space].maps_event,
		.signal_stack = task->signal_stack,
		.regs_size = (uint16_t)uwf_min(regs.size, UWF_RR_REGS_MAX_SIZE),
	};
	uwf_reader_copy(&regs, signal.regs, signal.regs_size);
	struct uwf_reader siginfo = uwf_capnp_bytes(uwf_capnp_child(frame, FRAME_SIGNAL), 0);
	uwf_reader_copy(&siginfo, signal.siginfo, UWF_SIGINFO_SIZE);
	uint32_t number = uwf_rr_signal_number(&signal);
	if (number < 1 || number > UWF_SIGNAL_MAX) {
		scan->events.stream.damage = "damaged";
		return;
	}
	scan->trace->images[task->image].last_signal = scan->trace->signal_count;
	*UWF_APPEND(scan->trace->signals, scan->trace->signal_count) = signal;
	task->last_signal = scan->trace->signal_count;
}

static void note_handler_frame(struct scan *scan, struct uwf_rr_signal *signal,
			       struct uwf_range written)
{
	signal->frame = written;
	signal->frame_data_off = scan->data_off;
	struct uwf_rr_signal_stack *stack = &scan->trace->signal_stacks[signal->signal_stack];
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	struct uwf_signal_frame frame;
	if (!stack->known &&
	    uwf_rr_signal_read_frame(signal, scan->trace->images[signal->image].arch, &scan->data,
				     &bytes, &frame))
		*stack = (struct uwf_rr_signal_stack){true, frame.signal_stack};
}

/** 'data' is the memory that events wrote, back to back and without its holes. */
static void note_writes(struct scan *scan, struct uwf_rr_signal *handled, uint64_t handler_sp)
{
	struct uwf_capnp_struct writes = uwf_capnp_child(scan->events.next, FRAME_WRITES);
	for (uint64_t i = 0; i < writes.count; i++) {
		struct uwf_capnp_struct write = uwf_capnp_item(writes, i);
		struct uwf_capnp_struct holes = uwf_capnp_child(write, WRITE_HOLES);
		struct uwf_range written = {uwf_capnp_number(write, WRITE_ADDR),
					    uwf_capnp_number(write, WRITE_SIZE)};
		if (handled && written.start == handler_sp && !holes.count)
			note_handler_frame(scan, handled, written);
		scan->data_off += written.size;
		for (uint64_t hole = 0; hole < holes.count; hole++)
			scan->data_off -= uwf_capnp_number(uwf_capnp_item(holes, hole), HOLE_SIZE);
	}
}

static void note_mappings(struct scan *scan, struct task *task, uint64_t kind,
			  const struct uwf_rr_call *call)
{
	for (;
	     scan->mmaps.has_next && uwf_capnp_number(scan->mmaps.next, MMAP_EVENT) <= scan->event;
	     advance(&scan->mmaps)) {
		struct task *owner = task;
		size_t scratch_count = scan->trace->scratch_count;
		note_mmap(scan, scan->mmaps.next, !call || uwf_rr_call_maps(call));
		if (scan->trace->scratch_count > scratch_count) {
			owner = scan->newborn ? UWF_TAKE(scan->newborn) : task;
			owner->scratch = scan->trace->scratches[scratch_count];
		}
		note_mapped(scan, owner, scan->mmaps.next, call);
		note_maps_may_change(scan, owner);
	}
	if (kind == KIND_EXIT)
		drop_scratch(scan, task);
	// Of the calls that go through the syscall buffer, only mprotect() changes a mapping.
	struct uwf_reader mprotects = kind == KIND_FLUSH
					      ? uwf_capnp_bytes(scan->events.next, FRAME_MPROTECTS)
					      : (struct uwf_reader){0};
	if (kind == KIND_GROW_MAP || mprotects.size)
		note_maps_may_change(scan, task);
	uwf_rr_changes_note_flush(&scan->trace->changes, moment_of(scan, task), mprotects);
}

static struct uwf_rr_call decode_call(struct uwf_capnp_struct frame, struct task *task,
				      const struct uwf_rr_abi *abi, const struct uwf_regs *regs)
{
	struct uwf_rr_call call =
		uwf_rr_call_decode(abi, uwf_capnp_number(frame, FRAME_SYSCALL), regs);
	if (uwf_capnp_number(frame, FRAME_SYSCALL_STATE) != SYSCALL_EXITING)
		task->first_argument = call.arguments[0];
	else if (abi->result_reg == abi->argument_regs[0])
		call.arguments[0] = task->first_argument;
	return call;
}

/** Since rr 5.9, sigaltstack() goes through the syscall buffer, and so is no event. */
static void note_buffered_calls(struct scan *scan, struct task *task, const struct uwf_rr_abi *abi)
{
	// The buffer is the first thing that its flush writes.
	struct uwf_capnp_struct writes = uwf_capnp_child(scan->events.next, FRAME_WRITES);
	uint64_t size = writes.count ? uwf_capnp_number(uwf_capnp_item(writes, 0), WRITE_SIZE) : 0;
	if (size && uwf_rr_stream_seek(&scan->data, scan->data_off) &&
	    uwf_rr_buffer_has_call(abi, &scan->data, size, UWF_RR_CALL_SIGALTSTACK))
		note_new_signal_stack(scan->trace, task);
}

static void note_event(struct scan *scan)
{
	struct uwf_capnp_struct frame = scan->events.next;
	const struct uwf_rr_abi *abi = uwf_rr_abi_find(uwf_capnp_number(frame, FRAME_ARCH));
	uint64_t kind = uwf_capnp_number(frame, FRAME_KIND);
	struct task *task = task_of(scan, uwf_capnp_number(frame, FRAME_TID));
	struct uwf_reader raw_regs = uwf_capnp_bytes(uwf_capnp_child(frame, FRAME_REGS), 0);
	struct uwf_rr_image *image =
		task->image == SIZE_MAX ? NULL : &scan->trace->images[task->image];
	if (abi && abi->regs_size)
		raw_regs.size = uwf_min(raw_regs.size, abi->regs_size);
	struct uwf_regs regs = {0};
	bool has_regs = image && abi && abi->arch->parse_user_regs(raw_regs, &regs);
	uint64_t sp = has_regs ? regs.value[abi->arch->sp_reg] : 0;
	if (image)
		image->last_event = scan->event;
	if (has_regs && !image->arch) {
		image->arch = abi->arch;
		image->initial_sp = sp;
	}
	bool is_call = abi && kind == KIND_SYSCALL;
	struct uwf_rr_call call = {0};
	if (is_call)
		call = decode_call(frame, task, abi, &regs);
	note_mappings(scan, task, kind, is_call ? &call : NULL);
	if (has_regs && is_call)
		note_syscall(scan, task, &call);
	if (abi && kind == KIND_FLUSH)
		note_buffered_calls(scan, task, abi);
	if (image && kind == KIND_SIGNAL)
		note_signal(scan, task, raw_regs);
	struct uwf_rr_signal *last =
		task->last_signal ? &scan->trace->signals[task->last_signal - 1] : NULL;
	bool handles = has_regs && kind == KIND_HANDLER && last && last->image == task->image;
	note_writes(scan, handles ? last : NULL, sp);
}

static void scan_destroy(struct scan *scan)
{
	struct source *sources[] = {&scan->events, &scan->tasks, &scan->mmaps};
	for (size_t i = 0; i < UWF_COUNT(sources); i++) {
		uwf_rr_stream_close(&sources[i]->stream);
		uwf_capnp_message_deinit(&sources[i]->message);
	}
	uwf_rr_stream_close(&scan->data);
	uwf_id_set_clear(&scan->threads, free);
	free(scan);
}
UWF_DEFINE_AUTO(struct scan, scan_destroy)

static struct uwf_error *find_damage(struct scan *scan)
{
	// A file cut between two blocks is noticed only because the other files go on.
	if (!scan->events.stream.damage &&
	    (scan->tasks.has_next || scan->mmaps.has_next || !scan->event))
		scan->events.stream.damage = "cut off";
	if (scan->data_off && scan->data.loaded_size < scan->data_off)
		uwf_rr_stream_seek(&scan->data, scan->data_off - 1);
	UWF_TRY(uwf_rr_stream_error(&scan->tasks.stream));
	UWF_TRY(uwf_rr_stream_error(&scan->mmaps.stream));
	UWF_TRY(uwf_rr_stream_error(&scan->events.stream));
	return uwf_rr_stream_error(&scan->data);
}

struct uwf_error *uwf_rr_trace_load(struct uwf_rr_trace *trace, const char *path)
{
	UWF_TRY(uwf_rr_trace_init(trace, path));
	UWF_AUTO(scan_destroyp) struct scan *scan = uwf_alloc(1, sizeof(*scan));
	scan->trace = trace;
	scan->events.stream = scan->tasks.stream = scan->mmaps.stream = scan->data =
		UWF_RR_STREAM_INIT;
	UWF_TRY(uwf_rr_stream_open(&scan->events.stream, trace->path, "events"));
	UWF_TRY(uwf_rr_stream_open(&scan->tasks.stream, trace->path, "tasks"));
	UWF_TRY(uwf_rr_stream_open(&scan->mmaps.stream, trace->path, "mmaps"));
	UWF_TRY(uwf_rr_stream_open(&scan->data, trace->path, "data"));
	// Number 0 is that of a thread which never called sigaltstack().
	UWF_APPEND(trace->signal_stacks, trace->signal_stack_count)->known = true;
	advance(&scan->tasks);
	advance(&scan->mmaps);
	for (advance(&scan->events); scan->events.has_next; advance(&scan->events)) {
		if (!scan->event++)
			scan->first_seconds = seconds_of(scan->events.next);
		note_tasks(scan);
		note_event(scan);
	}
	// A task's exit is listed just after the last event.
	scan->event += !!scan->event;
	note_tasks(scan);
	if (!trace->image_count && !scan->tasks.stream.damage && scan->event)
		scan->tasks.stream.damage = "cut off";
	if (!scan->mmaps.stream.file_size && scan->event)
		scan->mmaps.stream.damage = "cut off";
	trace->damage = find_damage(scan);
	return NULL;
}

struct uwf_error *uwf_rr_trace_open_for_replay(struct uwf_rr_trace *trace, const char *path)
{
	if (!uwf_rr_trace_recognize(path))
		return uwf_error_hint(uwf_error_create("there is no rr trace at %s", path),
				      "Give its folder with --rr, as in "
				      "--rr ~/.local/share/rr/latest-trace.");
	struct uwf_error *err = uwf_rr_trace_load(trace, path);
	err = uwf_error_first(err, UWF_TAKE(trace->damage));
	if (!err)
		err = uwf_rr_stream_check_sizes(trace->path);
	return err ? uwf_error_wrap(err, "%s", path) : NULL;
}
