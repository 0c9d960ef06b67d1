#include "fuzz/sweep/handler/bursts.h"

#include "base/random.h"
#include "capture/jit/jit.h"

enum {
	// So many old instructions in a row end a burst.
	PATIENCE_COUNT = 256,
	SEARCH_COUNT = 4096,
	// At old instructions, the handler runs only to give new ones their neighbours.
	EXTRA_RUN_MAX_COUNT = 8,
	TRY_MAX_COUNT = 4,
	IDLE_DOUBLING_MAX_COUNT = 7,
};

#define LEAST_GAP_SECONDS 0.0002
// How often the pc of an idle thread is looked at between its bursts.
#define IDLE_SAMPLE_SECONDS 0.02

bool uwf_bursts_are_wanted(const struct uwf_sweep *sweep)
{
	const struct uwf_strings *only = sweep->options->only;
	return sweep->options->signal && (!only->count || uwf_strings_have(only, "jit") ||
					  uwf_strings_have(only, UWF_GENERATED_MODULE));
}

bool uwf_space_has_generated_code(const struct uwf_space *space)
{
	return space->layout && !space->is_released &&
	       UWF_FIND(item, space->layout->mappings, space->layout->mapping_count,
			uwf_jit_is_generated(item));
}

static void begin(struct uwf_burst *burst)
{
	// A busy thread may only ever be caught at a system call, some way from its generated code.
	*burst = (struct uwf_burst){burst->idle_count ? SEARCH_COUNT : PATIENCE_COUNT,
				    EXTRA_RUN_MAX_COUNT,
				    .idle_count = burst->idle_count,
				    .idle_since = burst->idle_since,
				    .is_on = true,
				    .started = uwf_clock_seconds()};
}

void uwf_burst_sample(struct uwf_burst *burst)
{
	double now = uwf_clock_seconds();
	if (now >= burst->search_due)
		begin(burst);
	else
		burst->due = now + IDLE_SAMPLE_SECONDS;
}

void uwf_burst_end(struct uwf_burst *burst)
{
	if (!burst->is_on)
		return;
	// Where nothing is new, the program gets as much time as the stepping took. A thread that
	// runs no generated code, such as a compiler's, gets more and more.
	double now = uwf_clock_seconds(), spent = burst->has_found_any ? 0 : now - burst->started;
	unsigned idle_count = burst->has_met_generated ? 0
						       : (unsigned)uwf_min(burst->idle_count + 1,
									   IDLE_DOUBLING_MAX_COUNT);
	// A runtime's main thread looks like that while it starts. So no gap is longer than the
	// thread has been idle for.
	double idle_since = burst->idle_count ? burst->idle_since : burst->started;
	double gap = spent * (1U << idle_count);
	gap = gap < now - idle_since ? gap : now - idle_since;
	double unwatched = idle_count && gap > IDLE_SAMPLE_SECONDS ? IDLE_SAMPLE_SECONDS : gap;
	*burst = (struct uwf_burst){.idle_count = idle_count,
				    .idle_since = idle_since,
				    .due = now + LEAST_GAP_SECONDS + unwatched,
				    .search_due = now + LEAST_GAP_SECONDS + gap};
}

static bool needs_neighbour(const struct uwf_visitor *visitor)
{
	return uwf_neighbours_await_walk(&visitor->neighbours) ||
	       (!visitor->neighbours.rooted_count &&
		visitor->instruction.kind == UWF_INSTRUCTION_CALL);
}

static void visit(struct uwf_burst *burst, struct uwf_sweep *sweep, struct uwf_visitor *visitor,
		  uint64_t key)
{
	struct uwf_handler_check *check = &sweep->handler;
	if (!visitor->deliver(visitor, NULL, NULL))
		return;
	bool is_new;
	struct uwf_generated_instruction *instruction = uwf_id_set_get(
		&check->generated, uwf_id_of_number(key), sizeof(*instruction), &is_new);
	sweep->stats->instruction_count += is_new;
	sweep->stats->generated_count += is_new;
	if (is_new) {
		burst->step_count = PATIENCE_COUNT;
		burst->extra_run_count = EXTRA_RUN_MAX_COUNT;
		burst->has_found_any = true;
	}
	if (!instruction->is_settled && instruction->try_count < TRY_MAX_COUNT)
		instruction->try_count++;
	else if (burst->extra_run_count && check->has_read_frames && needs_neighbour(visitor))
		burst->extra_run_count--, instruction = NULL;
	else
		return;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = visitor->take(visitor, UWF_STACKS_TOP);
	if (!snapshot)
		return;
	snapshot->id = uwf_id_of_number(++sweep->origin.event);
	uwf_sweep_fail(sweep, uwf_handler_check_run_generated(check, visitor, &sweep->origin,
							      snapshot, instruction));
}

bool uwf_burst_arrive(struct uwf_burst *burst, struct uwf_sweep *sweep, struct uwf_visitor *visitor,
		      bool is_stepped)
{
	const struct uwf_space *space = visitor->thread.space;
	struct uwf_code_place place = visitor->thread.place;
	uint64_t pc = visitor->thread.regs.value[uwf_arch_host()->pc_reg];
	// The layout may be older than the code, so its mappings cannot tell.
	bool is_generated = !place.module && !uwf_layout_find_placement(space->layout, pc);
	if (is_generated && !burst->is_on)
		begin(burst);
	if (is_generated && !burst->has_met_generated) {
		burst->has_met_generated = true;
		burst->step_count = PATIENCE_COUNT;
	}
	if (!burst->is_on || is_stepped)
		return is_stepped;
	uint8_t code[UWF_INSTRUCTION_MAX_SIZE] = {0};
	size_t size = place.module
			      ? 0
			      : space->process.read(space->process.context, pc, code, sizeof(code));
	visitor->instruction =
		place.module ? uwf_swept_module_decode(place.module, space->code->disassembler,
						       place.offset)
			     : uwf_disassembler_decode(space->code->disassembler, code, size);
	const struct uwf_instruction *instruction = &visitor->instruction;
	// Addresses are used again for other code, while calls and constants are patched in place.
	if (is_generated && !sweep->err)
		visit(burst, sweep, visitor, uwf_mix(pc, code[0] + 256U * instruction->size));
	// A system call may block, and the kernel mistakes a stepped popf.
	if (--burst->step_count && instruction->kind != UWF_INSTRUCTION_SYSCALL &&
	    !instruction->pops_flags && !space->is_released)
		return true;
	uwf_burst_end(burst);
	return false;
}
