#include "fuzz/sweep/visitor.h"

#include "fuzz/sweep/code/successors.h"

#include <stdlib.h>
#include <sys/syscall.h>

enum {
	// Through how many old instructions a thread is stepped to see how a suspect's function
	// ends.
	SUSPECT_LINGER_COUNT = 1024,
	// And after a fork, until it has parted from the process that got there first.
	FORK_LINGER_COUNT = 32,
	DEPTH_MAX = 4096,
};

static uint16_t *marks_of(struct uwf_code_place place)
{
	return uwf_marks_at(place.module, place.offset);
}

static struct uwf_activation *innermost(const struct uwf_visitor *visitor)
{
	return &visitor->activations[visitor->activation_count - 1];
}

static void enter(struct uwf_visitor *visitor, struct uwf_truth truth)
{
	*UWF_APPEND(visitor->activations, visitor->activation_count) =
		(struct uwf_activation){.truth = truth};
}

static void leave(struct uwf_visitor *visitor, const struct uwf_departure *departure)
{
	struct uwf_activation *activation = innermost(visitor);
	UWF_EACH(suspect, activation->suspects, activation->suspect_count) {
		bool is_faulty = uwf_suspect_is_faulty(suspect, activation, departure);
		if (is_faulty)
			uwf_truth_keep_rules(suspect->place, UWF_TAKE(suspect->derived));
		free(suspect->derived);
		if (!suspect->snapshot)
			continue;
		// Otherwise its tables describe another stack, and have the right to.
		if (is_faulty)
			uwf_true_caller_put(&suspect->truth, suspect->snapshot);
		else
			suspect->snapshot->true_frame_count = 0;
		visitor->client->on_settled(visitor->client->context, visitor, suspect->snapshot,
					    suspect->place, is_faulty);
	}
	free(activation->suspects);
	visitor->activation_count--;
}

static void leave_all(struct uwf_visitor *visitor)
{
	while (visitor->activation_count)
		leave(visitor, &(struct uwf_departure){0});
}

void uwf_visitor_interrupt(struct uwf_visitor *visitor)
{
	struct uwf_code_place place = visitor->thread.place;
	if (visitor->activation_count && place.module && !visitor->exits.count)
		uwf_swept_code_plant(visitor->thread.space->code, place);
	leave_all(visitor);
}

void uwf_visitor_deinit(struct uwf_visitor *visitor)
{
	leave_all(visitor);
	free(visitor->activations);
	uwf_neighbours_deinit(&visitor->neighbours);
}

static bool is_same_function(struct uwf_code_place from, struct uwf_code_place to)
{
	if (from.module != to.module)
		return false;
	bool has_tables = uwf_swept_module_rules(from.module, from.offset);
	return has_tables ? uwf_range_has(from.module->rules.function, to.offset)
			  : !(*marks_of(to) & UWF_MARK_FUNCTION) &&
				    !uwf_swept_module_rules(to.module, to.offset);
}

/** For a return, or an indirect jump out of the function, which may be a tail call. */
static void depart(struct uwf_visitor *visitor, bool is_jump)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	struct uwf_truth entry = is_jump ? uwf_truth_at_entry(thread) : (struct uwf_truth){0};
	if (uwf_activation_has_returned(innermost(visitor), &entry.caller)) {
		leave(visitor, &(struct uwf_departure){.regs = entry.caller});
		enter(visitor, entry);
		return;
	}
	struct uwf_departure departure = {.regs = thread->regs};
	bool has_returned = uwf_activation_has_returned(innermost(visitor), &thread->regs);
	if (!has_returned && innermost(visitor)->suspect_count && thread->place.module)
		departure.next_caller = uwf_truth_establish(thread).caller;
	leave(visitor, &departure);
	if (!has_returned)
		leave_all(visitor);
}

/** Whether the instruction at @from can lead to @to. A restartable sequence's may lead anywhere. */
static bool is_expected(const struct uwf_instruction *instruction, struct uwf_code_place from,
			struct uwf_code_place to)
{
	uint64_t distance = to.offset - from.offset;
	if (instruction->indirect || instruction->kind == UWF_INSTRUCTION_RETURN)
		return true;
	return from.module == to.module &&
	       (distance == instruction->size || distance == (uint64_t)instruction->distance);
}

/** Tables may describe such a call or pass over it, but they must lead to some caller. */
static void follow_local_call(struct uwf_visitor *visitor)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	struct uwf_instruction next = uwf_swept_module_decode(
		thread->place.module, thread->space->code->disassembler, thread->place.offset);
	// One that only reads pc is a push like any other.
	if (next.stack_effect == UWF_STACK_POPS)
		return;
	if (uwf_call_is_short(&visitor->instruction) || uwf_truth_establish(thread).caller.known)
		leave_all(visitor);
	else
		enter(visitor, uwf_truth_at_entry(thread));
}

/** The thread has been stepped over the instruction at @from. */
static void follow(struct uwf_visitor *visitor, struct uwf_code_place from)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	struct uwf_instruction *instruction = &visitor->instruction;
	enum uwf_instruction_kind kind = instruction->kind;
	// The disassembler does not know every vector instruction, and has the size of some wrong.
	uint64_t distance = thread->place.offset - from.offset;
	if (kind == UWF_INSTRUCTION_PLAIN && thread->place.module == from.module && distance &&
	    distance <= UWF_INSTRUCTION_MAX_SIZE)
		instruction->size = (uint8_t)distance;
	if (*marks_of(from) & UWF_MARK_LOADER_HOOK)
		uwf_swept_code_plant(thread->space->code, from);
	if (from.module->is_swept && !(*marks_of(from) & UWF_MARK_FOLLOWED))
		uwf_successors_plant(thread->space->code, from, instruction, thread->place);
	if (from.module->is_swept && instruction->indirect)
		uwf_indirect_follow(thread->space, from, instruction, &thread->regs, thread->place);
	if (!is_expected(instruction, from, thread->place) ||
	    visitor->activation_count == DEPTH_MAX)
		leave_all(visitor);
	else if (kind == UWF_INSTRUCTION_CALL && uwf_call_is_local(from, instruction))
		follow_local_call(visitor);
	else if (kind == UWF_INSTRUCTION_CALL)
		enter(visitor, uwf_truth_at_entry(thread));
	else if (kind == UWF_INSTRUCTION_RETURN)
		depart(visitor, false);
	else if (instruction->indirect && !is_same_function(from, thread->place))
		depart(visitor, true);
}

static void tell_truth(const struct uwf_visitor *visitor, struct uwf_snapshot *snapshot)
{
	const struct uwf_truth *truth = NULL;
	for (size_t i = visitor->activation_count;
	     i-- && visitor->activations[i].truth.caller.known;)
		uwf_true_stack_add(snapshot, truth = &visitor->activations[i].truth);
	if (truth)
		uwf_true_stack_extend(snapshot, visitor->thread.space, *truth);
}

static struct uwf_true_caller describe_caller(const struct uwf_visitor *visitor,
					      const struct uwf_snapshot *snapshot)
{
	const struct uwf_truth *truth = &innermost(visitor)->truth;
	struct uwf_true_caller caller = {
		truth->caller, {uwf_snapshot_pc(snapshot), uwf_max(visitor->instruction.size, 1)}};
	caller.regs.known &= truth->is_derived ? 0 : snapshot->arch->preserved_regs;
	return caller;
}

/** Returns false if the instruction has been visited before. */
static bool count(struct uwf_visitor *visitor)
{
	struct uwf_code_place place = visitor->thread.place;
	uint16_t *marks = marks_of(place);
	*marks |= UWF_MARK_VISITED;
	if (*marks & UWF_MARK_COUNTED)
		return false;
	*marks |= UWF_MARK_COUNTED;
	place.module->instruction_count++;
	if (!(*marks & UWF_MARK_FUNCTION))
		return true;
	place.module->reached_count++;
	uwf_landing_pads_plant(visitor->thread.space->code, place);
	return true;
}

static bool has_suspects(const struct uwf_visitor *visitor)
{
	return UWF_FIND(item, visitor->activations, visitor->activation_count, item->suspect_count);
}

/** Whether the tables are known to fail there, or this call has already shown that they may. */
static bool is_accused(const struct uwf_visitor *visitor, struct uwf_code_place place)
{
	const struct uwf_activation *activation = innermost(visitor);
	return !(*marks_of(place) & UWF_MARK_VERIFIED) ||
	       UWF_FIND(item, activation->suspects, activation->suspect_count,
			item->place.module == place.module && item->place.offset == place.offset);
}

static void visit(struct uwf_visitor *visitor)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	const struct uwf_visit_client *client = visitor->client;
	struct uwf_activation *activation = innermost(visitor);
	struct uwf_code_place place = thread->place;
	bool is_new = !(*marks_of(place) & UWF_MARK_VISITED);
	// A second path to an old instruction may leave another frame than the first did.
	if (!is_new && is_accused(visitor, place))
		return;
	enum uwf_table_check check = uwf_activation_check(activation, thread);
	if (!is_new && check != UWF_CHECK_SUSPECT)
		return;
	if (check == UWF_CHECK_RIGHT)
		*marks_of(place) |= UWF_MARK_VERIFIED;
	else if (check == UWF_CHECK_NO_TABLES)
		uwf_truth_keep_rules(place, uwf_truth_derive_rules(thread, &activation->truth));
	else if (check == UWF_CHECK_SUSPECT)
		visitor->linger_count = SUSPECT_LINGER_COUNT;
	is_new = count(visitor);
	enum uwf_stack_extent extent;
	struct uwf_snapshot *snapshot =
		client->on_visit(client->context, visitor, check, is_new, &extent)
			? visitor->take(visitor, extent)
			: NULL;
	if (!snapshot)
		return;
	tell_truth(visitor, snapshot);
	client->on_snapshot(client->context, visitor, snapshot, check);
	if (check == UWF_CHECK_SUSPECT) {
		struct uwf_suspect *suspect = &activation->suspects[activation->suspect_count - 1];
		suspect->snapshot = snapshot;
		suspect->truth = describe_caller(visitor, snapshot);
		return;
	}
	if (check == UWF_CHECK_NO_TABLES)
		uwf_true_caller_set_faulty(snapshot, describe_caller(visitor, snapshot).faulty);
	client->on_settled(client->context, visitor, snapshot, place, check == UWF_CHECK_NO_TABLES);
}

static void establish_truth(struct uwf_visitor *visitor, enum uwf_arrival arrival)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	if (!visitor->activation_count)
		enter(visitor, arrival == UWF_ARRIVAL_HANDLER ? uwf_truth_at_entry(thread)
							      : (struct uwf_truth){0});
	struct uwf_truth *truth = &innermost(visitor)->truth;
	if (truth->caller.known || !thread->place.module->is_swept)
		return;
	*truth = uwf_truth_establish(thread);
	// Its caller may be code that ran before the sweep began.
	struct uwf_code_place caller =
		uwf_space_locate(thread->space, truth->caller.value[uwf_arch_host()->pc_reg]);
	const struct uwf_unwind_rules *rules;
	if (truth->caller.known && !truth->is_signal_frame && caller.module &&
	    caller.module->is_swept &&
	    !(*marks_of(caller) & (UWF_MARK_VISITED | UWF_MARK_PLANTED)) &&
	    (rules = uwf_swept_module_rules(caller.module, caller.offset - 1)) &&
	    !rules->is_signal_frame && uwf_range_has(rules->function, caller.offset))
		uwf_swept_code_plant(thread->space->code, caller);
}

/** A system call may block, and the kernel mistakes a stepped popf. So those run to a breakpoint.
 */
static bool runs_past(struct uwf_visitor *visitor)
{
	const struct uwf_instruction *instruction = &visitor->instruction;
	struct uwf_stopped_thread *thread = &visitor->thread;
	if (instruction->kind != UWF_INSTRUCTION_SYSCALL && !instruction->pops_flags)
		return false;
	uint64_t number = thread->regs.value[uwf_arch_host()->syscall_number_reg];
	struct uwf_instruction last = *instruction;
	last.traps = !instruction->pops_flags &&
		     (number == SYS_rt_sigreturn || number == SYS_exit || number == SYS_exit_group);
	if (thread->place.module->is_swept && !last.traps)
		uwf_successors_plant(thread->space->code, thread->place, &last,
				     (struct uwf_code_place){0});
	return true;
}

/** Visits the block that starts here with no more stops. False if the thread must be stepped. */
static bool runs_through_block(struct uwf_visitor *visitor)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	const struct uwf_visit_client *client = visitor->client;
	struct uwf_block block;
	if (!client->checks_only_tables || !(*marks_of(thread->place) & UWF_MARK_VERIFIED) ||
	    !innermost(visitor)->truth.caller.known || has_suspects(visitor) ||
	    !uwf_block_begin(&block, thread->space->code, thread->place, &visitor->instruction))
		return false;
	while (uwf_block_advance(&block)) {
		thread->place = block.place;
		*marks_of(block.place) |= UWF_MARK_VERIFIED;
		client->on_visit(client->context, visitor, UWF_CHECK_RIGHT, count(visitor),
				 &(enum uwf_stack_extent){0});
	}
	visitor->exits = uwf_block_end(&block);
	if (!visitor->exits.count)
		leave_all(visitor);
	return true;
}

/** Returns whether the breakpoint is one that is wanted again after each hit. */
static bool lift(struct uwf_visitor *visitor, enum uwf_arrival arrival)
{
	struct uwf_space *space = visitor->thread.space;
	struct uwf_code_place place = visitor->thread.place;
	uint16_t marks = *marks_of(place);
	bool is_stale = !(marks & UWF_MARK_PLANTED);
	if (is_stale && arrival != UWF_ARRIVAL_BREAKPOINT)
		return false;
	// After a fork, each process is to stop at its own copy.
	uwf_swept_code_lift(space->code, is_stale ? NULL : space, place);
	if (is_stale && space->code->space_count > 1)
		visitor->linger_count = FORK_LINGER_COUNT;
	return !is_stale && marks & (UWF_MARK_VISITED | UWF_MARK_LOADER_HOOK);
}

bool uwf_visitor_arrive(struct uwf_visitor *visitor, const struct uwf_regs *regs,
			enum uwf_arrival arrival)
{
	struct uwf_stopped_thread *thread = &visitor->thread;
	struct uwf_code_place from = thread->place;
	uwf_stopped_thread_move(thread, regs);
	uwf_neighbours_move(&visitor->neighbours, regs->value[uwf_arch_host()->sp_reg],
			    arrival == UWF_ARRIVAL_STEP);
	struct uwf_block_exits exits = visitor->exits;
	visitor->exits.count = 0;
	if (arrival == UWF_ARRIVAL_STEP && visitor->activation_count && !exits.count)
		follow(visitor, from);
	else if (arrival != UWF_ARRIVAL_BREAKPOINT || !uwf_block_exits_have(&exits, thread->place))
		leave_all(visitor);
	if (arrival != UWF_ARRIVAL_STEP)
		visitor->linger_count = 0;
	struct uwf_code_place place = thread->place;
	bool is_watched = place.module && lift(visitor, arrival);
	if (!place.module || thread->space->is_released ||
	    !(place.module->is_swept || is_watched)) {
		leave_all(visitor);
		return false;
	}
	visitor->instruction = uwf_swept_module_decode(
		place.module, thread->space->code->disassembler, place.offset);
	establish_truth(visitor, arrival);
	bool had_suspects = visitor->linger_count > FORK_LINGER_COUNT;
	if (place.module->is_swept)
		visit(visitor);
	if (had_suspects && !has_suspects(visitor))
		visitor->linger_count = 0;
	bool is_followed = *marks_of(place) & UWF_MARK_FOLLOWED;
	if (!is_followed && !is_watched && !visitor->linger_count && runs_through_block(visitor))
		return false;
	bool steps = !runs_past(visitor) && (!is_followed || is_watched || visitor->linger_count);
	visitor->linger_count -= is_followed && visitor->linger_count;
	if (!steps)
		leave_all(visitor);
	return steps;
}
