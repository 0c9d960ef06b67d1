#include "core/runtime/plausible.h"

#include "core/handler_entry.h"
#include "core/view.h"

#include <elf.h>
#include <signal.h>
#include <string.h>

enum {
	// For padding that the loader adds. glibc leaves more than this free between TLS and stack.
	TLS_SLACK_SIZE = 256,
	// glibc's `struct pthread`, which aarch64 has below the thread pointer.
	CONTROL_BLOCK_SIZE = 1792,
	THREAD_TOP_MAX_SIZE = 64 << 10,
	LEAF_FRAME_SIZE = 64,
	RECORDS_MAX = 4096,
};

static uint64_t tls_size(const struct uwf_snapshot *snapshot)
{
	uint64_t size = 0;
	UWF_EACH(placement, snapshot->layout->placements, snapshot->layout->placement_count) {
		Elf64_Phdr segment;
		for (uint32_t i = 0;
		     placement->module && i < placement->phdr_count &&
		     uwf_snapshot_read(snapshot, placement->phdr_addr + i * sizeof(segment),
				       &segment, sizeof(segment)) == UWF_MEM_PRESENT;
		     i++)
			if (segment.p_type == PT_TLS)
				size += uwf_min(segment.p_memsz, UINT32_MAX) +
					uwf_min(segment.p_align, UINT32_MAX);
	}
	return size;
}

static struct uwf_range find_thread_data(const struct uwf_snapshot *snapshot)
{
	uint64_t pointer = snapshot->regs.value[snapshot->arch->thread_pointer_reg];
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, pointer);
	if (!mapping)
		return (struct uwf_range){0};
	uint64_t size = tls_size(snapshot), sp = uwf_snapshot_sp(snapshot);
	uint64_t below =
		TLS_SLACK_SIZE +
		(snapshot->arch == &uwf_arch_aarch64 ? (uint64_t)CONTROL_BLOCK_SIZE : size);
	// A library that was loaded late has its variables elsewhere, so the sum may be too large.
	if (pointer - sp < below)
		below = TLS_SLACK_SIZE;
	return uwf_range_overlap(mapping->range,
				 uwf_range_between(pointer - uwf_min(pointer, below),
						   pointer + UWF_PAGE_SIZE + size));
}

struct uwf_runtime_facts uwf_runtime_facts_of(const struct uwf_snapshot *snapshot)
{
	struct uwf_handler_entry entry;
	return (struct uwf_runtime_facts){find_thread_data(snapshot),
					  uwf_handler_entry_find(snapshot, &entry)};
}

/**
 * The C library puts a thread's data at the top of its stack, and a guard below. Go has both in its
 * heap. A main thread's data is not on its stack, and may end a mapping of global data.
 */
static bool is_thread_stack(const struct uwf_snapshot *snapshot,
			    const struct uwf_runtime_facts *facts,
			    const struct uwf_mapping *mapping)
{
	if (strcmp(mapping->name, "[stack]") == 0)
		return true;
	if (mapping->placement != UWF_NO_PLACEMENT ||
	    !uwf_range_overlap(facts->thread_data, mapping->range).size ||
	    uwf_range_end(mapping->range) - uwf_range_end(facts->thread_data) >=
		    THREAD_TOP_MAX_SIZE)
		return false;
	const struct uwf_mapping *below =
		uwf_layout_find_mapping(snapshot->layout, mapping->range.start - 1);
	return uwf_range_has(mapping->range, uwf_snapshot_sp(snapshot)) ||
	       (below && !(below->flags & UWF_MAP_ACCESS));
}

/** Nothing marks the end of a stack that lies among other data, but a frame above @addr will do. */
static bool is_below_a_frame(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	const struct uwf_region *region = uwf_memory_find(&snapshot->memory, addr);
	if (!region)
		return false;
	struct uwf_range above = uwf_range_between(addr, uwf_range_end(region->range));
	if (uwf_range_has(above, uwf_snapshot_sp(snapshot) + LEAF_FRAME_SIZE - 1))
		return true;
	UWF_EACH(frame, snapshot->true_frames, snapshot->true_frame_count)
		if (uwf_range_has(above, frame->sp - 1))
			return true;
	uint64_t record = uwf_snapshot_fp(snapshot), pc;
	for (size_t i = 0;
	     i < RECORDS_MAX && uwf_view_peek_word(snapshot, record + UWF_WORD_SIZE, &pc); i++) {
		const struct uwf_mapping *code = uwf_layout_find_mapping(
			snapshot->layout, pc & ~snapshot->arch->signature_mask);
		if (!code || !(code->flags & UWF_MAP_EXEC))
			break;
		if (uwf_range_has(above, record + 2 * UWF_WORD_SIZE - 1))
			return true;
		if (!uwf_view_peek_word(snapshot, record, &record))
			break;
	}
	return false;
}

static bool is_in_a_frame(const struct uwf_snapshot *snapshot,
			  const struct uwf_runtime_facts *facts, struct uwf_range range)
{
	if (uwf_range_covers(snapshot->signal_stack, range.start, range.size))
		return true;
	if (uwf_range_overlap(facts->thread_data, range).size)
		return false;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, range.start);
	if (!mapping || is_thread_stack(snapshot, facts, mapping))
		return true;
	// A target that runs outside the program comes to its heap only by walking a stack there.
	bool may_be_data =
		facts->has_handler || uwf_layout_find_placement(snapshot->layout, range.start);
	return !may_be_data || is_below_a_frame(snapshot, range.start);
}

bool uwf_edit_can_happen(const struct uwf_snapshot *snapshot, const struct uwf_runtime_facts *facts,
			 const struct uwf_edit *edit)
{
	if (edit->kind == UWF_EDIT_MEM)
		return is_in_a_frame(snapshot, facts, uwf_edit_range(edit));
	if (edit->kind == UWF_EDIT_REG)
		return edit->where != snapshot->arch->thread_pointer_reg;
	if (edit->kind != UWF_EDIT_ARGUMENT || edit->where || edit->value == snapshot->signal)
		return true;
	// A program's own handler gets only the signals that it was installed for.
	return !facts->has_handler &&
	       (edit->value == SIGALRM || edit->value == SIGVTALRM || edit->value == SIGPROF ||
		edit->value == SIGURG || edit->value == SIGIO);
}

bool uwf_signal_is_asynchronous(uint32_t signal)
{
	return uwf_fault_signal_index(signal) == UWF_FAULT_SIGNAL_COUNT && signal != SIGABRT &&
	       signal != SIGSYS;
}
