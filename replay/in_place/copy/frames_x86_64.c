#include "replay/in_place/copy/frames.h"

#include "core/arch/arch_x86_64.h"

#include <stdlib.h>

enum {
	READ_MAX_COUNT = 1 << 16,
	// A walker that goes round a cycle for no more frames than this has a depth limit.
	SURPLUS_MAX_COUNT = 256,
	SEARCHED_STACK_MAX_SIZE = 8 << 20,
	URC_END_OF_STACK = 5,
};

/** What AsyncGetCallTrace() fills in. */
struct call_trace {
	uint64_t env;
	int32_t frame_count;
	uint64_t frames_addr;
};

/** The counts with which it says that it could not walk. The others name a state with no walk. */
enum { UNKNOWN_NOT_JAVA = -3, NOT_WALKABLE_JAVA = -6 };

/** Another kind of trap may be there too, and gets its turn once this one is gone. */
static void set(struct uwf_handler_run *run, struct uwf_frame_trap *trap, uint64_t addr)
{
	// If the case lacks that code, so that the handler cannot run it, nothing is missed.
	struct uwf_pages *pages = &run->copy->pages;
	struct uwf_gap gap = pages->gap;
	bool is_code = uwf_pages_flags(pages, addr) & UWF_MAP_EXEC &&
		       uwf_pages_read(pages, addr, &trap->original, 1) == UWF_MEM_PRESENT;
	pages->gap = gap;
	if (is_code && uwf_sandbox_write(run->sandbox, addr, &(uint8_t){UWF_TRAP_BYTE}, 1))
		trap->addr = addr;
}

static void clear_all(struct uwf_handler_run *run)
{
	for (size_t i = UWF_COUNT(run->frames.traps); i--;) {
		struct uwf_frame_trap *trap = &run->frames.traps[i];
		if (trap->addr)
			uwf_sandbox_write(run->sandbox, trap->addr, &trap->original, 1);
		trap->addr = 0;
	}
}

static void set_entries(struct uwf_handler_run *run)
{
	const struct uwf_walker *walkers = run->copy->walkers.items;
	for (size_t i = 0; i < UWF_WALKERS_MAX && walkers[i].kind; i++)
		if (run->frames.watched >> i & 1)
			set(run, &run->frames.traps[i], walkers[i].addr);
}

void uwf_frames_begin(struct uwf_handler_run *run)
{
	unsigned used = run->copy->used_walkers;
	run->frames.watched = run->exact || !used ? ~0U : used;
	// The walks of two handlers at once could not be told apart.
	if (run->awaits_reentry)
		return;
	// The frames of an edited case can only show a loop, which a short array has no room for.
	// A handler that has never walked, as on a compiler's thread, is not watched either.
	if (run->exact || (used && !run->copy->has_short_walks) || !run->seen.view->edits->count)
		set_entries(run);
}

static bool takes_frames(const struct uwf_walker *walker)
{
	return walker->kind < UWF_WALKER_BACKTRACE;
}

static bool is_near(uint64_t value, uint64_t pc)
{
	// Some step back into the call, and some past the interrupted instruction's first byte.
	return value - pc + 1 <= 2;
}

static uint64_t interrupted_pc(const struct uwf_handler_run *run)
{
	const struct uwf_bytes *frame = &run->copy->start.frame;
	struct uwf_signal_frame given;
	uwf_arch_x86_64.read_signal_frame(uwf_reader_over(frame->data, frame->size), &given);
	return given.regs.value[UWF_RIP];
}

/** Leaves out the handler's own frames, and returns whether the walk got past them. */
static bool start_at_interrupted(const struct uwf_handler_run *run, struct uwf_walk *walk)
{
	uint64_t pc = interrupted_pc(run), restorer_addr = run->copy->entry.restorer_addr;
	const struct uwf_frame *first =
		UWF_FIND(item, walk->frames, walk->count, item->pc == restorer_addr);
	const struct uwf_frame *interrupted =
		UWF_FIND(item, walk->frames, first ? (size_t)(first - walk->frames) : walk->count,
			 is_near(item->pc, pc));
	first = first && interrupted != walk->frames ? first + 1 : interrupted;
	if (!first)
		return false;
	walk->count -= (size_t)(first - walk->frames);
	memmove(walk->frames, first, walk->count * sizeof(*first));
	walk->has_ids = walk->count && !is_near(walk->frames[0].pc, pc);
	return true;
}

/** Each true frame has a word on the stack, and if it is a pc, that word points to code. */
static bool has_too_many(struct uwf_handler_run *run, const struct uwf_walk *walk)
{
	const struct uwf_snapshot *snapshot = run->copy->snapshot;
	struct uwf_pages *pages = &run->copy->pages;
	uint64_t addr = uwf_snapshot_sp(snapshot) & -UWF_WORD_SIZE, count = SURPLUS_MAX_COUNT;
	const struct uwf_mapping *stack = uwf_layout_find_mapping(snapshot->layout, addr);
	if (walk->count <= count || !stack || uwf_range_has(snapshot->signal_stack, addr) ||
	    uwf_range_end(stack->range) - addr > SEARCHED_STACK_MAX_SIZE)
		return false;
	for (uint64_t word; addr < uwf_range_end(stack->range) && count < walk->count;
	     addr += UWF_WORD_SIZE) {
		if (!walk->has_ids &&
		    uwf_pages_read(pages, addr, &word, sizeof(word)) != UWF_MEM_PRESENT)
			return false;
		count += walk->has_ids || uwf_pages_flags(pages, word) & UWF_MAP_EXEC;
	}
	return count < walk->count;
}

/** Makes the observation's walk of the values so far. */
static void observe(struct uwf_handler_run *run, bool gave_up)
{
	const struct uwf_frame_reading *reading = &run->frames;
	const struct uwf_snapshot *snapshot = run->copy->snapshot;
	enum uwf_walker_kind kind = reading->walker->kind;
	struct uwf_walk *walk = &run->seen.walk;
	free(walk->frames);
	*walk = (struct uwf_walk){
		.count = reading->value_count,
		.frames = uwf_alloc(reading->value_count, sizeof(*walk->frames)),
		.was_read = true,
		.gave_up = gave_up,
		.has_unknown_limit = takes_frames(reading->walker),
	};
	for (size_t i = 0; i < walk->count; i++)
		walk->frames[i].pc = reading->values[i];
	bool unwinds_handler = kind == UWF_WALKER_BACKTRACE || kind == UWF_WALKER_UNWIND_BACKTRACE;
	run->seen.target_flags = unwinds_handler ? UWF_TARGET_NEEDS_CFI : 0;
	if ((!unwinds_handler && kind != UWF_WALKER_TAKES_FRAMES) ||
	    !start_at_interrupted(run, walk))
		walk->has_ids = true;
	if (unwinds_handler && walk->has_ids) {
		// It has not left the handler, or has been given another context than this one.
		walk->was_read = false;
		walk->count = 0;
	}
	// libgcc gives the outermost function a caller at 0.
	while (unwinds_handler && walk->count > 1 && !walk->frames[walk->count - 1].pc)
		walk->count--;
	for (size_t i = 0; !walk->has_ids && i < uwf_min(walk->count, snapshot->true_frame_count);
	     i++)
		if (is_near(walk->frames[i].pc, snapshot->true_frames[i].pc))
			walk->frames[i].pc = snapshot->true_frames[i].pc;
	if (has_too_many(run, walk))
		walk->endless = "it reported more frames than the stack can hold";
}

static void read_array(struct uwf_handler_run *run, uint64_t addr, int64_t given_count,
		       bool gave_up)
{
	struct uwf_frame_reading *reading = &run->frames;
	const struct uwf_walker *walker = reading->walker;
	size_t count = given_count > 0 ? uwf_min((size_t)given_count, READ_MAX_COUNT) : 0;
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(count, walker->stride_size);
	if (count && uwf_pages_read(&run->copy->pages, addr, bytes, count * walker->stride_size) !=
			     UWF_MEM_PRESENT)
		return;
	for (size_t i = 0; i < count; i++)
		*UWF_APPEND(reading->values, reading->value_count) = uwf_le_load(
			bytes + i * walker->stride_size + walker->value_off, UWF_WORD_SIZE);
	observe(run, gave_up || count == READ_MAX_COUNT);
}

/** Takes what UWF_STUB_COLLECT has gathered. */
static void drain(struct uwf_handler_run *run, bool gave_up)
{
	struct uwf_frame_reading *reading = &run->frames;
	uint64_t addr = run->sandbox->stubs_addr + UWF_STUBS_COLLECTED;
	struct uwf_collected_pcs collected = {0};
	uwf_sandbox_read(run->sandbox, addr, &collected, sizeof(collected));
	uwf_sandbox_write(run->sandbox, addr, &(uint64_t){0}, sizeof(collected.count));
	UWF_EACH(pc, collected.pcs, uwf_min(collected.count, UWF_COUNT(collected.pcs)))
		if (reading->value_count < READ_MAX_COUNT)
			*UWF_APPEND(reading->values, reading->value_count) = *pc;
	observe(run, gave_up || reading->value_count == READ_MAX_COUNT);
}

static void on_entry(struct uwf_handler_run *run, const struct uwf_walker *walker)
{
	struct uwf_frame_reading *reading = &run->frames;
	uint64_t *regs = run->sandbox->regs.value, return_addr = 0;
	reading->walker = walker;
	reading->value_count = 0;
	free(UWF_TAKE(reading->values));
	reading->array_addr = regs[walker->array_reg];
	// An int leaves the upper half of its register undefined.
	reading->room_count = (int32_t)regs[walker->count_reg];
	run->copy->has_short_walks =
		walker->kind == UWF_WALKER_BACKTRACE && reading->room_count <= SURPLUS_MAX_COUNT;
	if (takes_frames(walker)) {
		// Once Go's scheduler has let a goroutine go, that one's root is rightly missing.
		read_array(run, reading->array_addr, reading->room_count,
			   walker->kind == UWF_WALKER_TAKES_GOROUTINE && !regs[UWF_RBX]);
		return;
	}
	if (walker->kind == UWF_WALKER_UNWIND_BACKTRACE) {
		struct uwf_collected_pcs start = {.get_ip_addr = walker->get_ip_addr,
						  .callback_addr = regs[UWF_RDI]};
		uwf_sandbox_write(run->sandbox, run->sandbox->stubs_addr + UWF_STUBS_COLLECTED,
				  &start, offsetof(struct uwf_collected_pcs, pcs));
		regs[UWF_RDI] = uwf_stub_addr(run->sandbox, UWF_STUB_COLLECT);
	}
	reading->is_walking = true;
	reading->return_sp = regs[UWF_RSP] + UWF_WORD_SIZE;
	if (uwf_sandbox_read(run->sandbox, regs[UWF_RSP], &return_addr, sizeof(return_addr)))
		set(run, reading->traps, return_addr);
}

static void on_return(struct uwf_handler_run *run)
{
	struct uwf_frame_reading *reading = &run->frames;
	int32_t returned = (int32_t)uwf_run_reg(run, UWF_RAX);
	struct call_trace trace;
	reading->is_walking = false;
	// Otherwise the walker was left by a jump, as after a fault.
	if (uwf_run_reg(run, UWF_RSP) != reading->return_sp)
		return;
	if (reading->walker->kind == UWF_WALKER_BACKTRACE)
		read_array(run, reading->array_addr, returned, returned >= reading->room_count);
	else if (reading->walker->kind == UWF_WALKER_UNWIND_BACKTRACE)
		drain(run, returned != URC_END_OF_STACK);
	else if (uwf_pages_read(&run->copy->pages, reading->array_addr, &trace, sizeof(trace)) ==
		 UWF_MEM_PRESENT)
		read_array(run, trace.frames_addr, trace.frame_count,
			   trace.frame_count > 0 ? trace.frame_count >= reading->room_count
						 : trace.frame_count > UNKNOWN_NOT_JAVA ||
							   trace.frame_count < NOT_WALKABLE_JAVA);
	// A handler may try again, or mend the frames and pass them on. The last of them count.
	set_entries(run);
}

bool uwf_frames_on_trap(struct uwf_handler_run *run)
{
	struct uwf_frame_reading *reading = &run->frames;
	uint64_t pc = uwf_run_reg(run, UWF_RIP);
	if (reading->is_walking &&
	    pc - uwf_stub_addr(run->sandbox, UWF_STUB_COLLECT) < UWF_STUB_SIZE) {
		drain(run, true);
		run->sandbox->regs.value[UWF_RIP] = uwf_stub_addr(run->sandbox, UWF_STUB_COLLECT);
		if (run->seen.walk.endless)
			uwf_run_end(run, UWF_RUN_OVER_OUTPUT, "%s", run->seen.walk.endless);
		return true;
	}
	if (!pc || !UWF_FIND(trap, reading->traps, UWF_COUNT(reading->traps), trap->addr == pc))
		return false;
	clear_all(run);
	if (reading->is_walking) {
		on_return(run);
		return true;
	}
	const struct uwf_walker *walkers = run->copy->walkers.items;
	const struct uwf_walker *walker =
		UWF_FIND(item, walkers, UWF_WALKERS_MAX, item->addr == pc);
	run->copy->used_walkers |= 1U << (walker - walkers);
	on_entry(run, walker);
	return true;
}

void uwf_frames_end(struct uwf_handler_run *run)
{
	struct uwf_frame_reading *reading = &run->frames;
	clear_all(run);
	// How far a hang has got is a matter of chance.
	if (reading->is_walking && reading->walker->kind == UWF_WALKER_UNWIND_BACKTRACE &&
	    run->seen.ending == UWF_RUN_DIED)
		drain(run, true);
	free(UWF_TAKE(reading->values));
}
