// Class G: a signal frame inside the walk, as when one signal strikes in the handler of another.
#include "core/cfi/fde.h"
#include "core/view.h"
#include "fuzz/mutations/mutation.h"
#include "fuzz/mutations/trampoline.h"

enum { FRAME_ALIGNMENT = 64, OTHER_EDITS_MAX = 8 };
// A trampoline with no frame often hangs libgcc, and each hang costs as much as hundreds of runs.
enum { FRAMELESS_ONE_IN = 16 };

/** A signal frame in the making. */
struct frame {
	const struct uwf_trampoline *trampoline;
	uint64_t addr, trampoline_addr;
	/** Those that it saves. */
	struct uwf_regs regs;
};

static void set_reg(const struct uwf_mutant *mutant, unsigned reg, uint64_t value)
{
	uwf_edits_put(mutant->edits, uwf_edit_reg(reg, value, UWF_CLASS_SIGRETURN));
}

/**
 * What the signal interrupted: mostly what is there, or else this very frame, a wild call, or the
 * start of the walk. Some unwinders notice a cycle of one frame, but not a longer one.
 */
static void vary_context(const struct uwf_mutant *mutant, struct frame *frame)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	uint64_t choice = uwf_mutant_below(mutant, 8);
	if (choice == 0) {
		uwf_regs_set(&frame->regs, arch->pc_reg, frame->trampoline_addr);
		uwf_regs_set(&frame->regs, arch->sp_reg, frame->addr + arch->call_push_size);
	} else if (choice == 1) {
		uwf_regs_set(&frame->regs, arch->pc_reg, uwf_pick_small(mutant));
	} else if (choice == 2) {
		const unsigned regs[] = {arch->pc_reg, arch->sp_reg, arch->fp_reg};
		for (size_t i = 0; i < UWF_COUNT(regs); i++)
			uwf_regs_set(&frame->regs, regs[i], uwf_mutant_reg(mutant, regs[i]));
	}
}

static void set_word(const struct uwf_mutant *mutant, uint64_t addr, uint64_t value)
{
	uwf_edits_put(mutant->edits, uwf_edit_word(addr, value, UWF_CLASS_SIGRETURN));
}

static void write_frame(const struct uwf_mutant *mutant, struct frame *frame)
{
	const struct uwf_trampoline *trampoline = frame->trampoline;
	vary_context(mutant, frame);
	if (mutant->snapshot->arch->call_push_size)
		set_word(mutant, frame->addr, frame->trampoline_addr);
	for (unsigned reg = 0; reg < mutant->snapshot->arch->reg_count; reg++)
		if ((frame->regs.known & trampoline->saved_regs) >> reg & 1)
			set_word(mutant, frame->addr + trampoline->reg_off(reg),
				 frame->regs.value[reg]);
	if (!trampoline->magic)
		return;
	// Its high half is its record's size. An empty record ends the list.
	set_word(mutant, frame->addr + trampoline->magic_off, trampoline->magic);
	set_word(mutant, frame->addr + trampoline->magic_off + (trampoline->magic >> 32), 0);
}

/** The thread is at the first instruction of a handler, or at either one of the trampoline. */
static void enter_handler(const struct uwf_mutant *mutant, const struct frame *frame)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	uint64_t pc = frame->trampoline_addr, sp = frame->addr + arch->call_push_size;
	struct uwf_cfi cfi;
	uint64_t choice = uwf_mutant_below(mutant, 4);
	if (choice == 0) {
		pc += frame->trampoline->syscall_off;
	} else if (choice > 1 &&
		   uwf_cfi_find(mutant->snapshot, uwf_pick_known_place(mutant, UWF_ROLE_CODE).value,
				&cfi)) {
		pc = cfi.function.start;
		sp = frame->addr;
	}
	set_reg(mutant, arch->pc_reg, pc);
	set_reg(mutant, arch->sp_reg, sp);
	if (!arch->call_push_size)
		set_reg(mutant, frame->trampoline->link_reg, frame->trampoline_addr);
}

/** Does as the kernel does, below sp. On a case that has such a frame already, this nests. */
static void push(const struct uwf_mutant *mutant, struct frame *frame)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	struct uwf_snapshot view;
	uwf_view_init(&view, mutant->snapshot, mutant->edits, 0);
	uint64_t sp = uwf_snapshot_sp(&view);
	frame->regs = view.regs;
	frame->addr = ((sp - arch->red_zone_size) & -(uint64_t)FRAME_ALIGNMENT) -
		      frame->trampoline->frame_size;
	const struct uwf_mapping *stack = uwf_layout_find_mapping(view.layout, sp);
	if (!stack || !(stack->flags & UWF_MAP_WRITE) ||
	    !(uwf_range_has(stack->range, frame->addr) ||
	      uwf_range_has(view.layout->stack_growth, frame->addr)) ||
	    mutant->edits->count + (size_t)__builtin_popcountll(frame->trampoline->saved_regs) +
			    OTHER_EDITS_MAX >
		    UWF_EDITS_MAX)
		return;
	enter_handler(mutant, frame);
	write_frame(mutant, frame);
}

/** One of the walk's functions was called as a handler, and the signal struck further out. */
static void splice(const struct uwf_mutant *mutant, struct frame *frame)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	const struct uwf_places *callers = &mutant->aim->places[UWF_ROLE_CODE];
	size_t index = uwf_mutant_below(mutant, callers->count);
	const struct uwf_edit *slot = &callers->items[index];
	const struct uwf_edit *resumed = slot + uwf_mutant_below(mutant, callers->count - index);
	const struct uwf_region *region = uwf_memory_find(&mutant->snapshot->memory, slot->where);
	struct uwf_edit last =
		uwf_edit_word(slot->where + frame->trampoline->reg_off(arch->pc_reg), 0, 0);
	if (slot->kind != UWF_EDIT_MEM || !region ||
	    !uwf_range_covers(region->range, last.where, UWF_WORD_SIZE) ||
	    !uwf_edit_can_happen(mutant->snapshot, &mutant->aim->facts, &last)) {
		push(mutant, frame);
		return;
	}
	// The other registers may hold anything, so the stack's old contents serve for them.
	frame->addr = slot->where;
	uwf_regs_set(&frame->regs, arch->pc_reg, resumed->value);
	uwf_regs_set(&frame->regs, arch->sp_reg, resumed->where + UWF_WORD_SIZE);
	uint64_t fp;
	if (uwf_view_peek_word(mutant->snapshot, resumed->where - UWF_WORD_SIZE, &fp))
		uwf_regs_set(&frame->regs, arch->fp_reg, fp);
	write_frame(mutant, frame);
}

/** A return address is the trampoline's, so a walk takes the callers' frames for a signal's. */
static void return_to_trampoline(const struct uwf_mutant *mutant, const struct frame *frame)
{
	uwf_mutant_set(mutant, uwf_pick_known_place(mutant, UWF_ROLE_CODE), frame->trampoline_addr,
		       UWF_CLASS_SIGRETURN);
}

static void apply(const struct uwf_mutant *mutant)
{
	struct frame frame = {.trampoline = uwf_trampoline_of(mutant->snapshot->arch),
			      .trampoline_addr = mutant->aim->trampoline_addr};
	if (!frame.trampoline_addr)
		return;
	// Without a slot for the trampoline's address, a frame cannot be spliced in at one.
	bool can_splice = mutant->snapshot->arch->call_push_size;
	if (can_splice ? uwf_random_one_in(mutant->random, 2)
		       : !uwf_random_one_in(mutant->random, FRAMELESS_ONE_IN))
		push(mutant, &frame);
	else if (can_splice)
		splice(mutant, &frame);
	else
		return_to_trampoline(mutant, &frame);
}

const struct uwf_mutation uwf_mutation_sigreturn = {2, apply};
