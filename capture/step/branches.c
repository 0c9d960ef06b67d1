#include "capture/step/branches.h"

#include "capture/perf/branch_text.h"

#include <stdlib.h>
#include <string.h>

#define START_NS UINT64_C(1000000000)
// Time per instruction lets a decoder spread events. The step limit ends silent loops.
enum { STEP_NS = 2, FLOW_MAX_COUNT = 16 * UWF_TRACE_MAX_COUNT };

/** One thread's call of the function. */
struct call {
	struct uwf_branch_log *log;
	pid_t pid, tid;
	bool is_traced;
	/** Where the records and the flow have left it. */
	uint64_t pc;
	uint32_t stack;
	UWF_VECTOR(struct uwf_flow) flow;
};

struct numbered {
	struct uwf_id key;
	uint32_t number;
};

void uwf_branch_log_deinit(struct uwf_branch_log *log)
{
	uwf_trace_unref(log->trace);
	uwf_namer_deinit(&log->namer);
	uwf_id_set_clear(&log->stacks, free);
	uwf_id_set_clear(&log->threads, free);
	free(log->flow.items);
	uwf_memory_deinit(&log->code);
}

static uint32_t push(struct uwf_branch_log *log, uint32_t caller, const struct uwf_name *name)
{
	struct numbered wanted = {0};
	uwf_le_store(wanted.key.bytes, caller, sizeof(caller));
	uwf_le_store(wanted.key.bytes + sizeof(caller), (uintptr_t)name, sizeof(uintptr_t));
	const struct numbered *found = uwf_id_set_find(&log->stacks, &wanted.key);
	if (found)
		return found->number;
	wanted.number = uwf_trace_add_stack(log->trace, caller, name);
	uwf_id_set_add(&log->stacks, uwf_alloc_copy(&wanted, sizeof(wanted)));
	return wanted.number;
}

/** The thread's stack once it has @depth frames, and the innermost is in @name. */
static uint32_t stack_at(const struct call *call, size_t depth, const struct uwf_name *name)
{
	const struct uwf_trace *trace = call->log->trace;
	uint32_t stack = call->stack;
	while (trace->stacks.items[stack].depth >= depth)
		stack = trace->stacks.items[stack].caller;
	while (trace->stacks.items[stack].depth + 1 < depth)
		stack = push(call->log, stack, NULL);
	return push(call->log, stack, name);
}

static struct uwf_branch_location locate(const struct call *call, uint64_t addr)
{
	return uwf_namer_locate(&call->log->namer, call->pid, call->tid, addr);
}

/** @is_explained: a decoder can derive the new stack from the records so far. */
static void add_record(struct call *call, struct uwf_branch_record record, uint32_t after,
		       bool is_explained)
{
	struct uwf_branch_log *log = call->log;
	record.pid = call->pid;
	record.tid = call->tid;
	record.ns = log->ns += STEP_NS;
	uwf_trace_add(log->trace,
		      &(struct uwf_trace_item){.record = record,
					       .before = is_explained ? call->stack
								      : UWF_TRACE_STACK_UNKNOWN,
					       .after = after});
	call->stack = after;
}

static void add_flow(struct call *call, struct uwf_flow flow)
{
	flow.ns = call->log->ns;
	*UWF_VECTOR_PUSH(call->flow) = flow;
}

static void start_tracing(struct call *call, uint64_t pc, size_t depth, bool is_explained)
{
	struct uwf_branch_record record = {.flags = UWF_BRANCH_TRACE_START, .to = locate(call, pc)};
	const struct uwf_trace_stack *stacks = call->log->trace->stacks.items;
	// After a system call, the function is still the one that the last branch named.
	bool resumes = is_explained && stacks[call->stack].depth == depth + 1;
	add_record(call, record,
		   resumes ? stacks[call->stack].caller : stack_at(call, depth, record.to.symbol),
		   is_explained);
	add_flow(call, (struct uwf_flow){UWF_FLOW_START, .to_addr = pc});
	call->is_traced = true;
	call->pc = pc;
}

static void end_tracing(struct call *call, enum uwf_branch_kind kind, uint64_t pc)
{
	struct uwf_branch_log *log = call->log;
	// The extra frame keeps a window without the next `tr strt` from looking complete.
	add_record(call,
		   (struct uwf_branch_record){
			   .kind = kind, .flags = UWF_BRANCH_TRACE_END, .from = locate(call, pc)},
		   push(log, call->stack, uwf_names_intern_text(&log->namer.names, "[untraced]")),
		   true);
	enum uwf_flow_kind end = kind == UWF_BRANCH_ASYNC     ? UWF_FLOW_INTERRUPT
				 : kind == UWF_BRANCH_SYSCALL ? UWF_FLOW_SYSCALL
							      : UWF_FLOW_LEAVE;
	add_flow(call, (struct uwf_flow){end, .from_addr = pc});
	call->is_traced = false;
}

static void keep_code(struct uwf_branch_log *log, pid_t tid, struct uwf_range instruction)
{
	uint8_t now[UWF_PAGE_SIZE], kept[UWF_INSTRUCTION_MAX_SIZE] = {0};
	struct uwf_range pages = uwf_range_pages(instruction);
	for (uint64_t addr = pages.start; addr < uwf_range_end(pages); addr += UWF_PAGE_SIZE)
		if (!uwf_memory_find(&log->code, addr))
			uwf_memory_add(&log->code,
				       (struct uwf_range){
					       addr, uwf_thread_read(tid, addr, now, sizeof(now))},
				       now);
	uwf_memory_overlay(&log->code, instruction, kept);
	log->code_changed |=
		memcmp(now, kept, uwf_thread_read(tid, instruction.start, now, instruction.size)) !=
		0;
}

static bool has_room(struct uwf_branch_log *log, const struct call *call)
{
	uint64_t max_count = log->capture->filter.max_count;
	log->is_full |= uwf_trace_is_full(log->trace) ||
			(max_count && log->trace->items.count >= max_count) ||
			(call && log->flow.count + call->flow.count >= FLOW_MAX_COUNT);
	return !log->is_full;
}

static void arrive(void *context, struct uwf_track *track)
{
	struct uwf_branch_log *log = context;
	struct call *call = track->watched;
	if (!has_room(log, call))
		return;
	if (uwf_flow_can_encode && !log->code_changed)
		keep_code(log, track->thread->tid,
			  (struct uwf_range){track->cpu.at.pc, track->instruction.size
								       ? track->instruction.size
								       : UWF_INSTRUCTION_MAX_SIZE});
	if (call)
		return;
	track->watched = call = uwf_alloc(1, sizeof(*call));
	*call = (struct call){log, track->thread->pid, track->thread->tid,
			      .stack = UWF_TRACE_STACK_EMPTY};
	struct uwf_id thread = uwf_id_of_number((uint64_t)call->tid);
	log->namer.epoch++;
	start_tracing(call, track->cpu.at.pc, 1, uwf_id_set_note(&log->threads, &thread));
}

static void take_branch(struct call *call, const struct uwf_track *track,
			const struct uwf_step *step)
{
	static const struct {
		enum uwf_branch_kind record;
		enum uwf_flow_kind flow;
	} kinds[] = {
		[UWF_INSTRUCTION_CALL] = {UWF_BRANCH_CALL, UWF_FLOW_CALL},
		[UWF_INSTRUCTION_RETURN] = {UWF_BRANCH_RETURN, UWF_FLOW_RETURN},
		[UWF_INSTRUCTION_JUMP] = {UWF_BRANCH_JMP, UWF_FLOW_JUMP},
		[UWF_INSTRUCTION_BRANCH] = {UWF_BRANCH_JCC, UWF_FLOW_TAKEN},
	};
	const struct uwf_instruction *instruction = &step->instruction;
	struct uwf_flow flow = {kinds[instruction->kind].flow,
				instruction->indirect,
				instruction->size,
				step->from.pc,
				track->cpu.at.pc,
				0};
	if (flow.kind == UWF_FLOW_TAKEN && flow.to_addr == flow.from_addr + flow.size) {
		flow.kind = UWF_FLOW_NOT_TAKEN;
	} else {
		struct uwf_branch_record record = {.kind = kinds[instruction->kind].record,
						   .from = locate(call, flow.from_addr),
						   .to = locate(call, flow.to_addr)};
		add_record(call, record, stack_at(call, track->shadow.count, record.to.symbol),
			   !step->switches);
	}
	add_flow(call, flow);
}

/** A repeated instruction stays where it is, and one that Capstone does not know has no size. */
static bool falls_through(const struct uwf_step *step, uint64_t pc)
{
	uint64_t distance = pc - step->from.pc;
	return !distance || (step->instruction.size ? distance == step->instruction.size
						    : distance <= UWF_INSTRUCTION_MAX_SIZE);
}

static void retire(void *context, struct uwf_track *track, const struct uwf_step *step)
{
	struct uwf_branch_log *log = context;
	struct call *call = track->watched;
	if (!call || !call->is_traced || log->is_full)
		return;
	enum uwf_instruction_kind kind = step->instruction.kind;
	uint64_t pc = track->cpu.at.pc;
	size_t depth = track->shadow.count;
	log->ns += STEP_NS;
	// The kernel has moved it back, to restart a system call.
	if (step->from.pc != call->pc && !step->enters_handler) {
		size_t old_depth = log->trace->stacks.items[call->stack].depth;
		end_tracing(call, UWF_BRANCH_ASYNC, call->pc);
		start_tracing(call, step->from.pc, old_depth, true);
	}
	if (kind == UWF_INSTRUCTION_SYSCALL) {
		end_tracing(call, UWF_BRANCH_SYSCALL, step->from.pc);
		log->namer.epoch++;
	} else if (step->enters_handler ||
		   (kind == UWF_INSTRUCTION_PLAIN && !falls_through(step, pc))) {
		end_tracing(call, UWF_BRANCH_ASYNC, call->pc);
	} else if (!depth && (kind == UWF_INSTRUCTION_RETURN || step->instruction.indirect)) {
		end_tracing(call,
			    kind == UWF_INSTRUCTION_RETURN ? UWF_BRANCH_RETURN : UWF_BRANCH_JMP,
			    step->from.pc);
		call->flow.items[call->flow.count - 1].to_addr = pc;
	} else if (!depth) {
		end_tracing(call, UWF_BRANCH_ASYNC, step->from.pc);
	} else if (kind != UWF_INSTRUCTION_PLAIN) {
		take_branch(call, track, step);
	}
	call->pc = pc;
	if (!call->is_traced && depth)
		start_tracing(call, pc, depth,
			      kind == UWF_INSTRUCTION_SYSCALL && !step->switches &&
				      falls_through(step, pc));
}

static void leave(void *context, struct uwf_track *track)
{
	struct uwf_branch_log *log = context;
	struct call *call = UWF_TAKE(track->watched);
	if (!call)
		return;
	if (call->is_traced)
		end_tracing(call, UWF_BRANCH_ASYNC, call->pc);
	for (size_t i = 0; i < call->flow.count; i++)
		*UWF_VECTOR_PUSH(log->flow) = call->flow.items[i];
	free(call->flow.items);
	free(call);
}

struct uwf_watcher uwf_branch_log_watcher(struct uwf_branch_log *log, struct uwf_capture *capture)
{
	*log = (struct uwf_branch_log){
		.capture = capture, .trace = uwf_trace_create(), .ns = START_NS};
	return (struct uwf_watcher){log, arrive, retire, leave, .follows_goroutines = false};
}

struct uwf_error *uwf_branch_log_save(struct uwf_branch_log *log, const struct uwf_origin *origin)
{
	if (!log->trace || !log->trace->items.count)
		return NULL;
	struct uwf_capture *capture = log->capture;
	uint64_t max_count = capture->filter.max_count;
	if (log->is_full && (!max_count || log->trace->items.count < max_count))
		capture->observer->notice(
			"let the program go after %zu branches, since the trace is full",
			log->trace->items.count);
	struct uwf_error *err = NULL;
	if (log->code_changed)
		capture->observer->notice(
			"the trace has no Intel PT packets, since different code ran "
			"at one address");
	else if (uwf_flow_can_encode)
		err = uwf_flow_encode(log->flow.items, log->flow.count, &log->trace->packets);
	if (err)
		uwf_packets_deinit(&log->trace->packets);
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_trace_snapshot_create(uwf_arch_host(), log->trace);
	if (log->trace->packets.count)
		uwf_memory_add_except(&snapshot->memory, &log->code, (struct uwf_range){0});
	return uwf_error_first(uwf_capture_save_trace(capture, snapshot, *origin), err);
}
