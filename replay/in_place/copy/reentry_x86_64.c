#include "replay/in_place/copy/reentry.h"

#include "core/arch/arch_x86_64.h"
#include "core/runtime/plausible.h"

static bool is_blocked(const struct uwf_handler_run *run)
{
	return run->mask & uwf_signal_bit(run->copy->snapshot->signal);
}

void uwf_reentry_plan(struct uwf_handler_run *run, const struct uwf_edits *edits)
{
	const struct uwf_copy *copy = run->copy;
	if (!copy->entry.stays_installed || !uwf_signal_is_asynchronous(copy->snapshot->signal))
		return;
	// Waiting for the signal costs a halt at each call, and most handlers never let it in.
	if (!run->exact && is_blocked(run) && !copy->unblocks_own_signal)
		return;
	UWF_EACH(edit, edits->items, edits->count) {
		if (edit->kind != UWF_EDIT_REENTER)
			continue;
		run->awaits_reentry = true;
		run->calls_left = edit->where;
		run->steps_left = edit->value;
	}
}

static bool is_stub(const struct uwf_handler_run *run, uint64_t pc)
{
	return pc - run->sandbox->stubs_addr < UWF_STUBS_SIZE;
}

bool uwf_reentry_needs_steps(const struct uwf_handler_run *run)
{
	return run->awaits_reentry && !run->calls_left && !is_blocked(run);
}

void uwf_reentry_advance(struct uwf_handler_run *run, enum uwf_halt_kind kind, uint64_t pc)
{
	run->copy->unblocks_own_signal |= !is_blocked(run);
	// Faults and ticks depend on the runs before this one, so they do not count.
	if (!run->awaits_reentry || (kind != UWF_HALT_CALL && kind != UWF_HALT_STEPPED))
		return;
	if (run->calls_left)
		run->calls_left -= kind == UWF_HALT_CALL;
	else if (run->steps_left && !is_blocked(run) && !is_stub(run, pc))
		run->steps_left--;
	if (run->calls_left || run->steps_left || is_blocked(run) ||
	    is_stub(run, uwf_run_reg(run, UWF_RIP)))
		return;
	run->awaits_reentry = false;
	if (!run->fault_incident.happened && !uwf_run_has_switched_stacks(run))
		uwf_run_reenter(run);
}
