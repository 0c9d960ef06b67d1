#include "core/arch/xstate.h"
#include "minimize/passes.h"

#include <string.h>

/** Replaces a word that only has to be other than zero, as to show that a handler zeroes it. */
enum { STAND_IN_BYTE = 1 };

static bool try(struct uwf_reducer *reducer, struct uwf_snapshot *snapshot)
{
	return uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

static bool is_zero(const uint8_t *bytes, uint64_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

/** With a value changed, the true stack could make another target look wrong. */
static bool try_altered(struct uwf_reducer *reducer, struct uwf_snapshot *snapshot)
{
	if (reducer->result.verdict != UWF_VERDICT_WRONG)
		snapshot->true_frame_count = 0;
	return try(reducer, snapshot);
}

/** Sets every byte of @part of something. Returns false if they were all zero. */
typedef bool filler(struct uwf_snapshot *snapshot, struct uwf_range part, uint8_t byte);

static bool overwrite(struct uwf_reducer *reducer, struct uwf_range part, filler *fill)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	if (!fill(snapshot, part, 0)) {
		uwf_snapshot_unref(snapshot);
		return true;
	}
	if (try_altered(reducer, snapshot))
		return true;
	if (part.size > UWF_WORD_SIZE)
		return false;
	snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	fill(snapshot, part, STAND_IN_BYTE);
	return try_altered(reducer, snapshot);
}

static bool fill_bytes(uint8_t *bytes, uint64_t size, uint8_t byte)
{
	bool had_data = !is_zero(bytes, size);
	memset(bytes, byte, size);
	return had_data;
}

static struct uwf_regs *regs_of(struct uwf_snapshot *snapshot, bool delivered)
{
	return delivered ? &snapshot->delivered_regs : &snapshot->regs;
}

static void drop_reg(struct uwf_reducer *reducer, unsigned reg, bool delivered)
{
	if (!uwf_regs_has(regs_of(reducer->best->snapshot, delivered), reg))
		return;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	regs_of(snapshot, delivered)->known &= ~(UINT64_C(1) << reg);
	regs_of(snapshot, delivered)->value[reg] = 0;
	if (try(reducer, snapshot) || !regs_of(reducer->best->snapshot, delivered)->value[reg])
		return;
	snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	memset(&regs_of(snapshot, delivered)->value[reg], STAND_IN_BYTE, UWF_WORD_SIZE);
	try_altered(reducer, snapshot);
}

static bool fill_siginfo(struct uwf_snapshot *snapshot, struct uwf_range part, uint8_t byte)
{
	return fill_bytes(snapshot->siginfo + part.start, part.size, byte);
}

static bool overwrite_siginfo(struct uwf_reducer *reducer, struct uwf_range part)
{
	return overwrite(reducer, part, fill_siginfo);
}

static void drop_siginfo(struct uwf_reducer *reducer)
{
	// After si_signo, si_errno and si_code.
	const struct uwf_range payload = uwf_range_between(12, UWF_SIGINFO_SIZE);
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	snapshot->has_siginfo = false;
	memset(snapshot->siginfo, 0, UWF_SIGINFO_SIZE);
	if (!try(reducer, snapshot))
		uwf_reducer_bisect(reducer, &payload, 1, overwrite_siginfo);
}

static bool fill_xstate(struct uwf_snapshot *snapshot, struct uwf_range part, uint8_t byte)
{
	return fill_bytes(snapshot->xstate.data + part.start, part.size, byte);
}

static bool overwrite_xstate(struct uwf_reducer *reducer, struct uwf_range part)
{
	return overwrite(reducer, part, fill_xstate);
}

static void thin_xstate(struct uwf_reducer *reducer)
{
	const struct uwf_snapshot *best = reducer->best->snapshot;
	if (!best->xstate.size)
		return;
	struct uwf_range kept = uwf_xstate_description(
		best->arch, uwf_reader_over(best->xstate.data, best->xstate.size));
	const struct uwf_range parts[] = {
		{0, kept.start}, uwf_range_between(uwf_range_end(kept), best->xstate.size)};
	uwf_reducer_bisect(reducer, parts, UWF_COUNT(parts), overwrite_xstate);
}

void uwf_shrink_context(struct uwf_reducer *reducer)
{
	const struct uwf_arch *arch = reducer->best->snapshot->arch;
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (reg == arch->pc_reg || reg == arch->sp_reg)
			continue;
		drop_reg(reducer, reg, false);
		drop_reg(reducer, reg, true);
	}
	drop_siginfo(reducer);
	thin_xstate(reducer);
}

static bool fill_memory(struct uwf_snapshot *snapshot, struct uwf_range part, uint8_t byte)
{
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory old = snapshot->memory;
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(part.size, 1);
	uwf_memory_overlay(&old, part, bytes);
	bool had_data = fill_bytes(bytes, part.size, byte);
	snapshot->memory = (struct uwf_memory){0};
	uwf_memory_add(&snapshot->memory, part, bytes);
	uwf_memory_add_except(&snapshot->memory, &old, part);
	return had_data;
}

static bool overwrite_memory(struct uwf_reducer *reducer, struct uwf_range part)
{
	return overwrite(reducer, part, fill_memory);
}

void uwf_shrink_values(struct uwf_reducer *reducer)
{
	uwf_reducer_bisect_memory(reducer, &reducer->best->snapshot->memory, overwrite_memory);
}
