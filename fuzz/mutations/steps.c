#include "fuzz/mutations/steps.h"

#include "core/cfi/fde.h"

#include <stdlib.h>

void uwf_steps_deinit(struct uwf_steps *steps)
{
	free(steps->items);
	free(steps->shapes);
	free(steps->functions);
}

/** The caller's sp, which stays put while the function's own moves. */
static uint64_t frame_base(const struct uwf_snapshot *snapshot)
{
	return snapshot->true_frame_count > 1 ? snapshot->true_frames[1].sp
					      : uwf_snapshot_sp(snapshot);
}

static uint64_t function_key(const struct uwf_snapshot *snapshot)
{
	struct uwf_cfi cfi;
	uint64_t addr = uwf_snapshot_pc(snapshot);
	// A worker has no symbols, so code without tables goes by the call that led to it.
	if (uwf_cfi_find(snapshot, addr, &cfi))
		addr = cfi.function.start;
	else if (snapshot->true_frame_count > 1)
		addr = snapshot->true_frames[1].pc;
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, addr);
	return placement ? uwf_mix(uwf_id_key(&placement->module_id), addr - placement->bias)
			 : addr;
}

void uwf_steps_add(struct uwf_steps *steps, const struct uwf_snapshot *snapshot, size_t base_index)
{
	if (snapshot->true_frame_count)
		*UWF_APPEND(steps->items, steps->count) = (struct uwf_stepped_base){
			function_key(snapshot), frame_base(snapshot) - uwf_snapshot_sp(snapshot),
			base_index};
}

static int compare_steps(const void *left_item, const void *right_item)
{
	const struct uwf_stepped_base *left = left_item, *right = right_item;
	if (left->function_key != right->function_key)
		return uwf_order(left->function_key, right->function_key);
	if (left->frame_size != right->frame_size)
		return uwf_order(left->frame_size, right->frame_size);
	return uwf_order(left->base_index, right->base_index);
}

void uwf_steps_finish(struct uwf_steps *steps)
{
	UWF_SORT(steps->items, steps->count, compare_steps);
	for (size_t i = 0; i < steps->count; i++) {
		const struct uwf_stepped_base *step = &steps->items[i];
		bool is_new_function = !i || step->function_key != step[-1].function_key;
		if (is_new_function)
			UWF_APPEND(steps->functions, steps->function_count)->start =
				steps->shape_count;
		if (is_new_function || step->frame_size != step[-1].frame_size) {
			UWF_APPEND(steps->shapes, steps->shape_count)->start = i;
			steps->functions[steps->function_count - 1].size++;
		}
		steps->shapes[steps->shape_count - 1].size++;
	}
}

static size_t find_function(const struct uwf_steps *steps, uint64_t key)
{
	size_t after = UWF_LOWER_BOUND(
		i, steps->function_count,
		steps->items[steps->shapes[steps->functions[i].start].start].function_key <= key);
	return after ? after - 1 : 0;
}

static size_t pick_in(struct uwf_range run, struct uwf_random *random)
{
	return run.start + uwf_random_below(random, run.size);
}

size_t uwf_steps_pick(const struct uwf_steps *steps, const struct uwf_snapshot *near,
		      struct uwf_random *random)
{
	size_t function = near && near->true_frame_count
				  ? find_function(steps, function_key(near))
				  : uwf_random_below(random, steps->function_count);
	size_t shape = pick_in(steps->functions[function], random);
	return steps->items[pick_in(steps->shapes[shape], random)].base_index;
}

void uwf_steps_carry_edits(const struct uwf_mutant *mutant, const struct uwf_mutant *from)
{
	const struct uwf_snapshot *old = from->snapshot, *new = mutant->snapshot;
	uint64_t shift = frame_base(new) - frame_base(old);
	for (size_t i = 0; old->arch == new->arch &&i < from->edits->count; i++) {
		struct uwf_edit edit = from->edits->items[i];
		bool is_reg = edit.kind == UWF_EDIT_REG, is_mem = edit.kind == UWF_EDIT_MEM;
		// These would undo the step, or were built around the old pc and sp.
		if (edit.class == UWF_CLASS_SIGRETURN ||
		    (is_reg &&
		     (edit.where == new->arch->pc_reg || edit.where == new->arch->sp_reg)))
			continue;
		if ((is_reg || is_mem) && uwf_memory_find(&old->memory, edit.value))
			edit.value += shift;
		if (is_mem && uwf_memory_find(&old->memory, edit.where)) {
			edit.where += shift;
			if (edit.where >= uwf_snapshot_sp(new) - new->arch->red_zone_size)
				uwf_mutant_set(mutant, edit, edit.value, edit.class);
		} else if (is_reg || uwf_id_compare(&old->layout->id, &new->layout->id) == 0) {
			uwf_edits_put(mutant->edits, edit);
		}
	}
}
