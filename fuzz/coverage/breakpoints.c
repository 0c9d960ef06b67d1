#include "fuzz/coverage/breakpoints.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>

// Writing a whole page costs about as much as this many single changes.
enum { CHANGES_A_PAGE = 8 };

static struct uwf_block_breakpoints *own(struct uwf_breakpoints *base)
{
	return (struct uwf_block_breakpoints *)base;
}

static size_t read_code(void *process, uint64_t addr, uint8_t *buf, size_t size)
{
	int fd = ((struct uwf_covered_process *)process)->memory_fd;
	return uwf_fd_read_at(fd, buf, size, addr) ? size : 0;
}

static void write_code(struct uwf_space *space, const struct uwf_breakpoint_change *changes,
		       size_t count, struct uwf_range range, const uint8_t *bytes)
{
	(void)changes, (void)count;
	const struct uwf_covered_process *process = space->process.context;
	if (bytes)
		uwf_fd_write_at(process->memory_fd, bytes, range.size, range.start);
}

/** Makes @size bytes from @place on, within one page, what the marks say, or else the module's. */
static void write_places(struct uwf_covered_process *process, struct uwf_code_place place,
			 uint64_t size, bool keeps_planted)
{
	const struct uwf_layout *layout = process->layout;
	struct uwf_space space = {.process = {process, .read = read_code},
				  .write = write_code,
				  .breakpoint = process->breakpoint};
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		if (uwf_id_compare(&placement->module_id, &place.module->id) != 0)
			continue;
		struct uwf_range range = {placement->bias + place.offset, size};
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, range.start);
		// No breakpoint may depend on the next page, which an empty sandbox may lack.
		if (uwf_layout_can_patch(layout, mapping))
			uwf_space_write(&space,
					&(struct uwf_code_region){uwf_range_pages(range),
								  place.module, placement->bias},
					range, keeps_planted);
	}
}

static void write_pages(const struct uwf_blocks *blocks, struct uwf_covered_process *process,
			bool keeps_planted)
{
	UWF_EACH(page, blocks->pages.items, blocks->pages.count)
		write_places(process, *page, UWF_PAGE_SIZE, keeps_planted);
	process->is_planted = keeps_planted;
	process->change_count = keeps_planted ? blocks->changes.count : 0;
}

static void lift(struct uwf_breakpoints *self, struct uwf_covered_process *process)
{
	if (process->is_planted || process->change_count)
		write_pages(&own(self)->blocks, process, false);
}

static void catch_up(struct uwf_block_breakpoints *breakpoints, struct uwf_covered_process *process)
{
	const struct uwf_code_places *changes = &breakpoints->blocks.changes;
	size_t missed_count = changes->count - process->change_count;
	if (!process->is_planted || missed_count > CHANGES_A_PAGE * breakpoints->blocks.pages.count)
		write_pages(&breakpoints->blocks, process, true);
	for (; process->change_count < changes->count; process->change_count++)
		write_places(process, changes->items[process->change_count], 1, true);
}

static bool has_mark(struct uwf_code_place place, enum uwf_code_mark mark)
{
	return place.module && *uwf_marks_at(place.module, place.offset) & mark;
}

/** Control is at @place. */
static void reach(struct uwf_block_breakpoints *breakpoints, struct uwf_code_place place)
{
	if (!place.module || has_mark(place, UWF_MARK_VISITED))
		return;
	uwf_blocks_lift(&breakpoints->blocks, place);
	struct uwf_block block = uwf_blocks_walk(&breakpoints->blocks, place, UWF_MARK_VISITED);
	// libc's blocks are followed only to find what it calls.
	if (uwf_library_is_runtime(place.module->name))
		return;
	breakpoints->comparisons.shared_coverage->new_block_count++;
	uwf_comparisons_close(&breakpoints->comparisons, place);
	uwf_comparisons_watch(&breakpoints->comparisons, &breakpoints->blocks.code, &block);
}

static void plant(struct uwf_breakpoints *self, struct uwf_covered_process *process,
		  uint64_t entry_addr)
{
	struct uwf_block_breakpoints *breakpoints = own(self);
	if (breakpoints->is_suspended) {
		lift(self, process);
		return;
	}
	struct uwf_code_place entry =
		uwf_blocks_locate(&breakpoints->blocks, process->layout, entry_addr);
	if (entry.module && !has_mark(entry, UWF_MARK_VISITED))
		uwf_swept_code_plant(&breakpoints->blocks.code, entry);
	catch_up(breakpoints, process);
}

static bool is_own_trap(struct uwf_covered_process *process, struct uwf_code_place place,
			uint64_t addr)
{
	// Only a breakpoint raises SIGTRAP there, and another thread may have removed it since.
	if (process->breakpoint == uwf_arch_host()->breakpoint)
		return has_mark(place, UWF_MARK_WAS_PLANTED);
	uint8_t byte;
	return has_mark(place, UWF_MARK_WAS_PLANTED) && read_code(process, addr, &byte, 1) &&
	       byte == (uint8_t)*process->breakpoint &&
	       byte != *uwf_swept_module_code(place.module, place.offset).data;
}

/** Returns whether the instruction at @place must be stepped. */
static bool take_hit(struct uwf_block_breakpoints *breakpoints, struct uwf_covered_process *process,
		     struct uwf_code_place place, const struct uwf_regs *regs)
{
	struct uwf_blocks *blocks = &breakpoints->blocks;
	if (breakpoints->shared->probing) {
		*UWF_APPEND(breakpoints->probed.items, breakpoints->probed.count) = place;
		breakpoints->comparisons.shared_coverage->probed_count++;
		return false;
	}
	reach(breakpoints, place);
	uwf_comparisons_post(&breakpoints->comparisons, place, regs, process->memory_fd);
	struct uwf_instruction instruction =
		uwf_swept_module_decode(place.module, blocks->code.disassembler, place.offset);
	return uwf_blocks_must_follow(blocks, &instruction);
}

static enum uwf_hit hit(struct uwf_breakpoints *self, struct uwf_covered_process *process,
			const struct uwf_regs *regs)
{
	struct uwf_block_breakpoints *breakpoints = own(self);
	uint64_t addr = regs->value[uwf_arch_host()->pc_reg];
	struct uwf_code_place place =
		uwf_blocks_locate(&breakpoints->blocks, process->layout, addr);
	bool is_ours = is_own_trap(process, place, addr), must_step = false;
	// Another's trap stands in for a breakpoint that it has kept out.
	if (has_mark(place, UWF_MARK_PLANTED) && !breakpoints->is_suspended) {
		must_step = take_hit(breakpoints, process, place, regs);
		uwf_blocks_lift(&breakpoints->blocks, place);
		catch_up(breakpoints, process);
	}
	if (!is_ours)
		return UWF_HIT_NONE;
	// Whatever has become of the code around it, the process must not stop here again.
	if (!uwf_fd_write_at(process->memory_fd,
			     uwf_swept_module_code(place.module, place.offset).data, 1, addr))
		return UWF_HIT_NONE;
	process->stepped_addr = must_step ? addr : 0;
	return must_step ? UWF_HIT_STEP : UWF_HIT_RESUME;
}

static void follow(struct uwf_breakpoints *self, struct uwf_covered_process *process,
		   const struct uwf_regs *regs)
{
	struct uwf_block_breakpoints *breakpoints = own(self);
	struct uwf_blocks *blocks = &breakpoints->blocks;
	struct uwf_code_place from =
		uwf_blocks_locate(blocks, process->layout, process->stepped_addr);
	struct uwf_code_place to =
		uwf_blocks_locate(blocks, process->layout, regs->value[uwf_arch_host()->pc_reg]);
	process->stepped_addr = 0;
	if (!from.module || breakpoints->is_suspended)
		return;
	if (uwf_blocks_follow(blocks, from, to, regs))
		reach(breakpoints, to);
	catch_up(breakpoints, process);
}

struct uwf_error *uwf_block_breakpoints_init(struct uwf_block_breakpoints *breakpoints,
					     struct uwf_shared_state *shared,
					     bool plants_all_functions)
{
	*breakpoints = (struct uwf_block_breakpoints){
		.base = {plant, lift, hit, follow},
		.shared = shared,
		.comparisons.shared_coverage = uwf_shared_coverage_of(shared),
	};
	return uwf_blocks_init(&breakpoints->blocks, plants_all_functions);
}

void uwf_block_breakpoints_deinit(struct uwf_block_breakpoints *breakpoints)
{
	uwf_watched_comparisons_deinit(&breakpoints->comparisons);
	uwf_blocks_deinit(&breakpoints->blocks);
	free(breakpoints->probed.items);
}

void uwf_block_breakpoints_replant(struct uwf_block_breakpoints *breakpoints)
{
	UWF_EACH(place, breakpoints->probed.items, breakpoints->probed.count)
		uwf_swept_code_plant(&breakpoints->blocks.code, *place);
	free(UWF_TAKE(breakpoints->probed.items));
	breakpoints->probed.count = 0;
}
