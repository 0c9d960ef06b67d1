#include "core/xstate.h"
#include "minimize/passes.h"

#include <string.h>

static bool try(struct uwf_trials *trials, struct uwf_snapshot *snapshot)
{
	return uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

static bool is_zero(const uint8_t *bytes, uint64_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

/** Takes @snapshot, which holds @bytes. */
static bool try_zeroed(struct uwf_trials *trials, struct uwf_snapshot *snapshot, uint8_t *bytes,
		       struct uwf_range part)
{
	if (is_zero(bytes + part.start, part.size)) {
		uwf_snapshot_unref(snapshot);
		return true;
	}
	memset(bytes + part.start, 0, part.size);
	return try(trials, snapshot);
}

static void forget_reg(struct uwf_regs *regs, unsigned reg)
{
	regs->known &= ~(UINT64_C(1) << reg);
	regs->value[reg] = 0;
}

static void drop_reg(struct uwf_trials *trials, unsigned reg)
{
	// Where the kernel changed a register, the handler never sees its earlier value.
	if (uwf_regs_has(&trials->best->snapshot->regs, reg)) {
		struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
		forget_reg(&snapshot->regs, reg);
		try(trials, snapshot);
	}
	if (uwf_regs_has(&trials->best->snapshot->delivered_regs, reg)) {
		struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
		forget_reg(&snapshot->delivered_regs, reg);
		try(trials, snapshot);
	}
}

static bool zero_siginfo(struct uwf_trials *trials, struct uwf_range part)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	return try_zeroed(trials, snapshot, snapshot->siginfo, part);
}

static void drop_siginfo(struct uwf_trials *trials)
{
	// After si_signo, si_errno and si_code.
	const struct uwf_range payload = uwf_range_between(12, UWF_SIGINFO_SIZE);
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	snapshot->has_siginfo = false;
	memset(snapshot->siginfo, 0, UWF_SIGINFO_SIZE);
	if (!try(trials, snapshot))
		uwf_trials_bisect(trials, &payload, 1, zero_siginfo);
}

static bool zero_xstate(struct uwf_trials *trials, struct uwf_range part)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	return try_zeroed(trials, snapshot, snapshot->xstate.data, part);
}

static void thin_xstate(struct uwf_trials *trials)
{
	const struct uwf_snapshot *best = trials->best->snapshot;
	if (!best->xstate.size)
		return;
	struct uwf_range kept = uwf_xstate_description(
		best->arch, uwf_reader_over(best->xstate.data, best->xstate.size));
	const struct uwf_range parts[] = {
		{0, kept.start}, uwf_range_between(uwf_range_end(kept), best->xstate.size)};
	uwf_trials_bisect(trials, parts, UWF_COUNT(parts), zero_xstate);
}

void uwf_shrink_context(struct uwf_trials *trials)
{
	const struct uwf_arch *arch = trials->best->snapshot->arch;
	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		if (reg != arch->pc_reg && reg != arch->sp_reg)
			drop_reg(trials, reg);
	drop_siginfo(trials);
	thin_xstate(trials);
}

static bool zero_memory(struct uwf_trials *trials, struct uwf_range part)
{
	const struct uwf_memory *memory = &trials->best->snapshot->memory;
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(part.size, 1);
	uwf_memory_overlay(memory, part, bytes);
	if (is_zero(bytes, part.size))
		return true;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	uwf_memory_deinit(&snapshot->memory);
	uwf_memory_add(&snapshot->memory, part, memset(bytes, 0, part.size));
	uwf_memory_add_except(&snapshot->memory, memory, part);
	// With a word changed, the true stack could make another target look wrong.
	if (trials->result.verdict != UWF_VERDICT_WRONG)
		snapshot->true_frame_count = 0;
	return try(trials, snapshot);
}

void uwf_shrink_values(struct uwf_trials *trials)
{
	uwf_trials_bisect_memory(trials, &trials->best->snapshot->memory, zero_memory);
}
