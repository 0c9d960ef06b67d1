#include "capture/stacks.h"

#include "core/cfi/unwind.h"

#include <string.h>

enum {
	STACKS_MAX = 8,
	OWN_STACK_MAX_SIZE = 16 << 20,
	SMALL_STACK_MAX_SIZE = 32 << 10,
	NEAR_SIZE = 256,
	// Nothing marks the end of a stack that lives in a heap.
	FOREIGN_STACK_MAX_SIZE = 128 << 10,
	// How far below its stack an overflow may have left sp.
	OVERFLOW_MAX_SIZE = 16 << 20,
	// How many pointers into a heap may be tried for a goroutine's stack.
	GOROUTINE_TRIES_MAX = 1024,
	// Go starts a goroutine with four spare words above its outermost frame.
	GOROUTINE_TOP_SIZE = 32,
	// The frame that leaves a goroutine's stack reaches below its frame pointer.
	GOROUTINE_BOTTOM_SIZE = 256,
	// A stale record may lead to another goroutine's stack, with the heap in between.
	GOROUTINE_GAP_MAX_SIZE = 4096,
};

struct search {
	struct uwf_snapshot *snapshot;
	const struct uwf_process *process;
	/** The stack pointers found so far. */
	uint64_t sps[STACKS_MAX];
	size_t sp_count;
	/** The lowest addresses that are pointed to in the thread's stack, and in the main one. */
	uint64_t lowest[2];
	unsigned goroutine_try_count;
	/** For capture_frames(): what may be taken. */
	struct uwf_range stack;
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

static void copy_range(const struct search *search, struct uwf_range range)
{
	range.size = uwf_min(range.size, OWN_STACK_MAX_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc_resize(NULL, range.size, 1);
	range.size =
		search->process->read(search->process->context, range.start, bytes, range.size);
	uwf_memory_add(&search->snapshot->memory, range, bytes);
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
	copy_range(search, uwf_range_overlap(uwf_range_between(start, end), mapping->range));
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

/** Calls @visit with each register, and then with each word of @memory. */
static void each_value(struct search *search, const struct uwf_memory *memory,
		       void (*visit)(struct search *search, uint64_t value))
{
	for (unsigned reg = 0; reg < search->snapshot->arch->dwarf_reg_count; reg++)
		visit(search, search->snapshot->regs.value[reg]);
	UWF_EACH(region, memory->regions, memory->count)
		for (uint64_t off = -region->range.start % UWF_WORD_SIZE;
		     off + UWF_WORD_SIZE <= region->range.size; off += UWF_WORD_SIZE)
			visit(search, uwf_le_load(region->bytes + off, UWF_WORD_SIZE));
}

static void lower_to_own_stack(struct search *search, uint64_t value)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(search->snapshot->layout, value);
	if (!mapping || !is_own_stack(search->snapshot, mapping))
		return;
	uint64_t *lowest = &search->lowest[is_main_stack(mapping)];
	*lowest = uwf_min(*lowest, value);
}

/** Code that switches stacks, and has CFI for it, keeps the old sp in a register or a slot. */
static void capture_switched_from(struct search *search)
{
	const struct uwf_snapshot *snapshot = search->snapshot;
	search->lowest[0] = search->lowest[1] = UINT64_MAX;
	each_value(search, &snapshot->memory, lower_to_own_stack);
	if (search->lowest[0] < snapshot->regs.value[snapshot->arch->thread_pointer_reg])
		capture_stack(search, search->lowest[0]);
	if (search->lowest[1] < search->process->initial_sp)
		capture_stack(search, search->lowest[1]);
}

/** Whether a frame pointer and an address of code lie at @addr. */
static bool read_frame_record(const struct search *search, uint64_t addr, uint64_t *next_out)
{
	uint8_t record[2 * UWF_WORD_SIZE];
	if (search->process->read(search->process->context, addr, record, sizeof(record)) !=
	    sizeof(record))
		return false;
	const struct uwf_mapping *code = uwf_layout_find_mapping(
		search->snapshot->layout, uwf_le_load(record + UWF_WORD_SIZE, UWF_WORD_SIZE));
	*next_out = uwf_le_load(record, UWF_WORD_SIZE);
	return code && code->flags & UWF_MAP_EXEC;
}

static void copy_records(const struct search *search, const struct uwf_mapping *heap,
			 uint64_t first, uint64_t last)
{
	struct uwf_range range = uwf_range_between(first - GOROUTINE_BOTTOM_SIZE,
						   last + 2 * UWF_WORD_SIZE + GOROUTINE_TOP_SIZE);
	copy_range(search, uwf_range_overlap(range, heap->range));
}

/** If @fp starts a chain of frames in the heap, takes those frames and no more of the heap. */
static void try_goroutine(struct search *search, uint64_t fp)
{
	const struct uwf_snapshot *snapshot = search->snapshot;
	const struct uwf_mapping *heap = uwf_layout_find_mapping(snapshot->layout, fp);
	if (!heap || !(heap->flags & UWF_MAP_WRITE) || heap->placement != UWF_NO_PLACEMENT ||
	    fp % UWF_WORD_SIZE || uwf_memory_find(&snapshot->memory, fp) ||
	    ++search->goroutine_try_count > GOROUTINE_TRIES_MAX)
		return;
	uint64_t first = fp, last = fp, next;
	for (uint64_t at = fp; read_frame_record(search, at, &next); at = next) {
		if (at - last > GOROUTINE_GAP_MAX_SIZE) {
			copy_records(search, heap, first, last);
			first = at;
		}
		last = at;
		if (next <= at || next - fp > OWN_STACK_MAX_SIZE)
			break;
	}
	// One record alone may be any object that holds a function's address.
	if (last != fp)
		copy_records(search, heap, first, last);
}

/**
 * Go runs C code, and parts of its runtime, on the thread's stack. The goroutine's is in the heap,
 * and its frame pointer is in a register, or wherever a callee has saved that.
 */
static void capture_goroutines(struct search *search)
{
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory stacks = {0};
	UWF_EACH(region, search->snapshot->memory.regions, search->snapshot->memory.count) {
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(search->snapshot->layout, region->range.start);
		if (mapping && is_own_stack(search->snapshot, mapping))
			uwf_memory_add(&stacks, region->range, region->bytes);
	}
	each_value(search, &stacks, try_goroutine);
}

static void capture_top(struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	uint64_t sp = uwf_snapshot_sp(snapshot);
	struct uwf_range range = uwf_range_between(sp - uwf_min(sp, snapshot->arch->red_zone_size),
						   uwf_page_floor(sp) + UWF_PAGE_SIZE);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, sp);
	if (mapping)
		copy_range(&(struct search){snapshot, .process = process},
			   uwf_range_overlap(range, mapping->range));
}

void uwf_stacks_capture(struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	struct search search = {snapshot, process, {uwf_snapshot_sp(snapshot)}, .sp_count = 1};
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
	if (snapshot->layout->has_goroutines)
		capture_goroutines(&search);
}

static enum uwf_mem_status capture_word(void *context, uint64_t addr, uint64_t *value_out)
{
	const struct search *search = context;
	struct uwf_word_reader captured = uwf_word_reader_of(search->snapshot);
	if (!uwf_memory_find(&search->snapshot->memory, addr))
		copy_range(search, uwf_range_overlap(search->stack,
						     (struct uwf_range){addr - NEAR_SIZE,
									UINT64_C(2) * NEAR_SIZE}));
	return captured.read(captured.context, addr, value_out);
}

/** Returns false if the stack is small, or the tables do not lead to its outermost frame. */
static bool capture_frames(struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	struct search search = {snapshot, .process = process};
	struct uwf_caller caller = {.regs = snapshot->regs};
	uint64_t sp = uwf_snapshot_sp(snapshot);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, sp);
	if (!mapping || !is_own_stack(snapshot, mapping))
		return false;
	search.stack =
		uwf_range_between(uwf_max(sp - snapshot->arch->red_zone_size, mapping->range.start),
				  own_stack_end(&search, mapping, sp));
	if (search.stack.size <= SMALL_STACK_MAX_SIZE)
		return false;
	copy_range(&search, (struct uwf_range){search.stack.start, UWF_PAGE_SIZE});
	struct uwf_unwind_rules rules = {.is_signal_frame = true};
	while (uwf_unwind_rules_find(
		snapshot, caller.regs.value[snapshot->arch->pc_reg] - !rules.is_signal_frame,
		&rules)) {
		caller = uwf_unwind(&rules, &caller.regs,
				    (struct uwf_word_reader){capture_word, &search});
		if (caller.status || caller.regs.value[snapshot->arch->sp_reg] <= sp)
			break;
		sp = caller.regs.value[snapshot->arch->sp_reg];
	}
	return caller.status == UWF_CALLER_NONE;
}

void uwf_stacks_capture_part(struct uwf_snapshot *snapshot, const struct uwf_process *process,
			     enum uwf_stack_extent extent)
{
	if (extent == UWF_STACKS_TOP)
		capture_top(snapshot, process);
	else if (extent == UWF_STACKS_WHOLE || !capture_frames(snapshot, process))
		uwf_stacks_capture(snapshot, process);
}

bool uwf_stacks_may_return_to(const struct uwf_snapshot *snapshot, struct uwf_range code)
{
	const struct uwf_arch *arch = snapshot->arch;
	uint64_t sp = uwf_snapshot_sp(snapshot), mask = ~arch->signature_mask;
	unsigned link_reg;
	if (uwf_arch_find_reg(arch, "lr", &link_reg) &&
	    uwf_range_has(code, snapshot->regs.value[link_reg] & mask))
		return true;
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count) {
		uint64_t start = uwf_range_has(region->range, sp) ? sp : region->range.start;
		for (uint64_t off = start - region->range.start + -start % UWF_WORD_SIZE;
		     off + UWF_WORD_SIZE <= region->range.size; off += UWF_WORD_SIZE)
			if (uwf_range_has(code,
					  uwf_le_load(region->bytes + off, UWF_WORD_SIZE) & mask))
				return true;
	}
	return false;
}
