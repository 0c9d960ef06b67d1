#include "capture/step/shadow.h"

#include <stdlib.h>

enum {
	// Calls that never return, in a loop, would otherwise grow it without end.
	DEPTH_MAX = 1 << 20,
	// A landing pad's sp lies above that of the call by the arguments that were pushed for it.
	PUSHED_ARGUMENTS_MAX_SIZE = 256,
};

void uwf_shadow_deinit(struct uwf_shadow *shadow)
{
	free(shadow->frames);
}

void uwf_shadow_push(struct uwf_shadow *shadow, struct uwf_shadow_frame frame)
{
	frame.serial = shadow->step_count;
	if (shadow->count < DEPTH_MAX)
		*UWF_APPEND(shadow->frames, shadow->count) = frame;
	else
		shadow->count = 0;
}

void uwf_shadow_push_call(struct uwf_shadow *shadow, uint64_t return_addr, uint64_t sp)
{
	uwf_shadow_push(shadow,
			(struct uwf_shadow_frame){
				.resume = {return_addr, sp + uwf_arch_host()->call_push_size},
				.pc_addr = sp});
}

void uwf_shadow_push_unknown(struct uwf_shadow *shadow)
{
	if (shadow->count && shadow->frames[shadow->count - 1].kind != UWF_SHADOW_UNKNOWN)
		uwf_shadow_push(shadow, (struct uwf_shadow_frame){.kind = UWF_SHADOW_UNKNOWN});
}

void uwf_shadow_frame_move(struct uwf_shadow_frame *frame, uint64_t pc_addr)
{
	frame->resume.sp += pc_addr - frame->pc_addr;
	frame->pc_addr = pc_addr;
	frame->is_popped = frame->loaded_sp = false;
}

static bool resumes_at(const struct uwf_shadow_frame *frame, struct uwf_frame at)
{
	return frame->resume.pc == at.pc && frame->resume.sp == at.sp;
}

/** Drops the frames that a jump @to some place has left behind. */
static void land(struct uwf_shadow *shadow, struct uwf_frame to)
{
	size_t nearest = shadow->count;
	uint64_t least_distance = PUSHED_ARGUMENTS_MAX_SIZE + 1;
	for (size_t i = shadow->count; i-- > 0 && least_distance;) {
		uint64_t distance = to.sp - shadow->frames[i].resume.sp;
		if (shadow->frames[i].kind != UWF_SHADOW_UNKNOWN && distance < least_distance) {
			least_distance = distance;
			nearest = i;
		}
	}
	bool is_known = nearest < shadow->count;
	if (is_known)
		shadow->count = nearest;
	else if (to.sp >= shadow->frames[0].resume.sp)
		shadow->count = 0;
	if (!is_known || shadow->has_jit)
		uwf_shadow_push_unknown(shadow);
}

/** A return may pop the arguments too, as V8's do. */
static bool returns_from(const struct uwf_shadow_frame *top, struct uwf_frame from,
			 struct uwf_frame to)
{
	return top->resume.pc == to.pc && (top->resume.sp == to.sp || top->pc_addr == from.sp);
}

/** A tail call, a PLT entry and a jump table all keep to the stack that the call gave them. */
static bool jump_leaves(const struct uwf_shadow_frame *top, uint64_t sp)
{
	return top->loaded_sp || (top->kind == UWF_SHADOW_CALL && sp > top->pc_addr);
}

bool uwf_shadow_follow(struct uwf_shadow *shadow, const struct uwf_instruction *instruction,
		       struct uwf_frame from, struct uwf_frame to)
{
	struct uwf_shadow_frame *top = &shadow->frames[shadow->count - 1];
	bool leaves = false;
	shadow->step_count++;
	top->loaded_sp &= to.sp != top->pc_addr;
	if (instruction->kind == UWF_INSTRUCTION_CALL)
		uwf_shadow_push_call(shadow, from.pc + instruction->size, to.sp);
	else if (instruction->kind == UWF_INSTRUCTION_RETURN && returns_from(top, from, to))
		shadow->count--;
	else if (instruction->kind == UWF_INSTRUCTION_RETURN)
		leaves = true;
	else if (instruction->kind == UWF_INSTRUCTION_JUMP)
		leaves = instruction->indirect && jump_leaves(top, to.sp);
	else if (instruction->copies && from.sp != to.sp)
		top->loaded_sp = true;
	if (leaves)
		land(shadow, to);
	return leaves;
}

bool uwf_shadow_follow_sigreturn(struct uwf_shadow *shadow, struct uwf_frame to)
{
	struct uwf_shadow_frame *top = &shadow->frames[shadow->count - 1];
	shadow->step_count++;
	if (top->kind == UWF_SHADOW_SIGNAL && resumes_at(top, to)) {
		shadow->count--;
		return false;
	}
	// A handler that changes only pc has skipped an instruction. One that changes sp may have
	// faked a call or a return.
	if (top->kind == UWF_SHADOW_SIGNAL && top->resume.sp != to.sp)
		*top = (struct uwf_shadow_frame){UWF_SHADOW_UNKNOWN, .serial = shadow->step_count};
	else
		land(shadow, to);
	return true;
}

static bool holds(const struct uwf_snapshot *snapshot, const struct uwf_process *process,
		  uint64_t addr, uint64_t value)
{
	uint8_t word[UWF_WORD_SIZE];
	const struct uwf_region *region = uwf_memory_find(&snapshot->memory, addr);
	if (region && uwf_range_covers(region->range, addr, sizeof(word)))
		uwf_memory_overlay(&snapshot->memory, (struct uwf_range){addr, sizeof(word)}, word);
	else if (process->read(process->context, addr, word, sizeof(word)) != sizeof(word))
		return false;
	return uwf_le_load(word, sizeof(word)) == value;
}

/** Whether the program would still come back to @frame, from code that runs with @inner_sp. */
static bool is_intact(const struct uwf_shadow_frame *frame, uint64_t inner_sp,
		      const struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	// Where a call pushes nothing, only the callee knows where it keeps the return address.
	bool has_slot = frame->kind == UWF_SHADOW_SIGNAL || snapshot->arch->call_push_size;
	if (frame->kind == UWF_SHADOW_UNKNOWN || frame->is_popped ||
	    (has_slot && !holds(snapshot, process, frame->pc_addr, frame->resume.pc)))
		return false;
	if (frame->kind == UWF_SHADOW_SIGNAL)
		return holds(snapshot, process, frame->sp_addr, frame->resume.sp);
	// Nothing calls a program's entry point, so what lies at its sp is no return address.
	const struct uwf_mapping *code =
		uwf_layout_find_mapping(snapshot->layout, frame->resume.pc);
	return inner_sp <= frame->pc_addr && code && code->flags & UWF_MAP_EXEC;
}

void uwf_shadow_tell(const struct uwf_shadow *shadow, const struct uwf_process *process,
		     struct uwf_snapshot *snapshot)
{
	UWF_AUTO(uwf_freep)
	struct uwf_true_frame *frames = uwf_alloc(shadow->count + 1, sizeof(*frames));
	frames[0] =
		(struct uwf_true_frame){uwf_snapshot_pc(snapshot), uwf_snapshot_sp(snapshot), true};
	size_t count = 1;
	for (; count <= shadow->count; count++) {
		const struct uwf_shadow_frame *frame = &shadow->frames[shadow->count - count];
		if (!is_intact(frame, frames[count - 1].sp, snapshot, process))
			break;
		frames[count] = (struct uwf_true_frame){frame->resume.pc, frame->resume.sp,
							frame->kind == UWF_SHADOW_SIGNAL};
	}
	if (count <= (shadow->has_jit ? 1 : shadow->count))
		return;
	snapshot->true_frames = UWF_TAKE(frames);
	snapshot->true_frame_count = count;
}
