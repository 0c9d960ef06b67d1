#include "capture/stacks.h"

#include <string.h>

enum {
	STACKS_MAX = 8,
	OWN_STACK_MAX_SIZE = 16 << 20,
	// Nothing marks the end of a stack that lives in a heap.
	FOREIGN_STACK_MAX_SIZE = 128 << 10,
	// How far below its stack an overflow may have left sp.
	OVERFLOW_MAX_SIZE = 16 << 20,
};

struct search {
	struct uwf_snapshot *snapshot;
	const struct uwf_process *process;
	/** The stack pointers found so far. */
	uint64_t sps[STACKS_MAX];
	size_t sp_count;
};

static bool is_main_stack(const struct uwf_mapping *mapping)
{
	return strcmp(mapping->name, "[stack]") == 0;
}

/** glibc and musl put a thread's control block at the top of its stack. */
static bool is_own_stack(const struct uwf_snapshot *snapshot, const struct uwf_mapping *mapping)
{
	return is_main_stack(mapping) ||
	       uwf_range_has(mapping->range,
			     snapshot->regs.value[snapshot->arch->thread_pointer_reg]);
}

static const struct uwf_mapping *stack_mapping(const struct uwf_layout *layout, uint64_t sp)
{
	for (size_t i = uwf_range_search(layout->mappings, layout->mapping_count,
					 sizeof(*layout->mappings), sp);
	     i < layout->mapping_count; i++) {
		const struct uwf_mapping *mapping = &layout->mappings[i];
		if (uwf_range_between(sp, mapping->range.start).size > OVERFLOW_MAX_SIZE)
			break;
		if (mapping->flags & UWF_MAP_WRITE)
			return mapping;
	}
	return NULL;
}

static uint64_t own_stack_end(const struct search *search, const struct uwf_mapping *mapping,
			      uint64_t sp)
{
	const struct uwf_snapshot *snapshot = search->snapshot;
	uint64_t end = search->process->initial_sp + UWF_WORD_SIZE;
	if (!is_main_stack(mapping))
		end = snapshot->regs.value[snapshot->arch->thread_pointer_reg];
	return end > sp && uwf_range_has(mapping->range, end) ? end : uwf_range_end(mapping->range);
}

/** Returns whether the stack is the thread's own, which leads nowhere else. */
static bool capture_stack(struct search *search, uint64_t sp)
{
	struct uwf_snapshot *snapshot = search->snapshot;
	const struct uwf_mapping *mapping = stack_mapping(snapshot->layout, sp);
	if (!mapping)
		return false;
	bool alternate = uwf_range_has(snapshot->signal_stack, sp);
	bool own = !alternate && is_own_stack(snapshot, mapping);
	uint64_t start =
		uwf_max(sp - uwf_min(sp, snapshot->arch->red_zone_size), mapping->range.start);
	uint64_t end = alternate ? uwf_range_end(snapshot->signal_stack)
		       : own	 ? own_stack_end(search, mapping, sp)
				 : start + FOREIGN_STACK_MAX_SIZE;
	struct uwf_range range = uwf_range_overlap(uwf_range_between(start, end), mapping->range);
	range.size = uwf_min(range.size, OWN_STACK_MAX_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc_resize(NULL, range.size, 1);
	range.size =
		search->process->read(search->process->context, range.start, bytes, range.size);
	uwf_memory_add(&snapshot->memory, range, bytes);
	return own;
}

static void queue(struct search *search, uint64_t sp)
{
	for (size_t i = 0; i < search->sp_count; i++)
		if (search->sps[i] == sp)
			return;
	if (search->sp_count < STACKS_MAX && !uwf_memory_find(&search->snapshot->memory, sp))
		search->sps[search->sp_count++] = sp;
}

static void queue_interrupted(void *context, const struct uwf_signal_frame *frame)
{
	struct search *search = context;
	queue(search, frame->regs.value[search->snapshot->arch->sp_reg]);
}

void uwf_stacks_each_signal_frame(const struct uwf_arch *arch, struct uwf_region region,
				  void (*visit)(void *context,
						const struct uwf_signal_frame *frame),
				  void *context)
{
	struct uwf_signal_frame frame;
	for (uint64_t off = -region.range.start % UWF_WORD_SIZE; off < region.range.size;
	     off += UWF_WORD_SIZE)
		if (arch->parse_signal_frame(
			    uwf_reader_over(region.bytes + off, region.range.size - off),
			    region.range.start + off, &frame))
			visit(context, &frame);
}

static void lower_to_own_stack(const struct uwf_snapshot *snapshot, uint64_t value,
			       uint64_t *lowest)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, value);
	if (mapping && is_own_stack(snapshot, mapping))
		lowest[is_main_stack(mapping)] = uwf_min(lowest[is_main_stack(mapping)], value);
}

/** Code that switches stacks, and has CFI for it, keeps the old sp in a register or a slot. */
static void capture_switched_from(struct search *search)
{
	const struct uwf_snapshot *snapshot = search->snapshot;
	// In the mapping of the thread pointer, and in the main stack.
	uint64_t lowest[2] = {UINT64_MAX, UINT64_MAX};
	for (unsigned reg = 0; reg < snapshot->arch->dwarf_reg_count; reg++)
		lower_to_own_stack(snapshot, snapshot->regs.value[reg], lowest);
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count)
		for (uint64_t off = -region->range.start % UWF_WORD_SIZE;
		     off + UWF_WORD_SIZE <= region->range.size; off += UWF_WORD_SIZE)
			lower_to_own_stack(snapshot,
					   uwf_le_load(region->bytes + off, UWF_WORD_SIZE), lowest);
	if (lowest[0] < snapshot->regs.value[snapshot->arch->thread_pointer_reg])
		capture_stack(search, lowest[0]);
	if (lowest[1] < search->process->initial_sp)
		capture_stack(search, lowest[1]);
}

void uwf_stacks_capture(struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	struct search search = {snapshot, process, {uwf_snapshot_sp(snapshot)}, 1};
	bool reached_own = false;
	for (size_t i = 0; i < search.sp_count; i++) {
		bool own = capture_stack(&search, search.sps[i]);
		reached_own |= own;
		// An alternate stack may be an array on the thread's own, so that is searched too.
		if (own && snapshot->knows_signal_stack)
			continue;
		const struct uwf_region *region = uwf_memory_find(&snapshot->memory, search.sps[i]);
		if (region)
			uwf_stacks_each_signal_frame(snapshot->arch, *region, queue_interrupted,
						     &search);
	}
	if (!reached_own)
		capture_switched_from(&search);
}
