#include "capture/step/jit_calls.h"

#include "capture/jit/lookup.h"
#include "process/proc.h"
#include "process/ptrace/ptrace.h"

void uwf_jit_thread_deinit(struct uwf_jit_thread *thread)
{
	uwf_maps_deinit(&thread->code);
	thread->code = (struct uwf_maps){0};
}

static const struct uwf_maps_entry *find_code(const struct uwf_jit_thread *thread, uint64_t addr)
{
	const struct uwf_maps_entry *entry =
		uwf_range_find(thread->code.entries, thread->code.count, sizeof(*entry), addr);
	return entry && entry->mapping.flags & UWF_MAP_EXEC ? entry : NULL;
}

static bool is_generated(const struct uwf_jit_thread *thread, uint64_t addr)
{
	const struct uwf_maps_entry *entry = find_code(thread, addr);
	return entry && uwf_jit_mapping_is_code(entry);
}

static bool runs_hotspot_code(struct uwf_jit_thread *thread, uint64_t pc)
{
	if (thread->is_hotspot && !find_code(thread, pc)) {
		uwf_jit_thread_deinit(thread);
		uwf_maps_add_thread(&thread->code, thread->tid);
	}
	return is_generated(thread, pc);
}

static struct uwf_shadow_frame *top_of(const struct uwf_shadow *shadow)
{
	return &shadow->frames[shadow->count - 1];
}

/** Whether the frame pointer is that of a frame which was built on the return address of @call. */
static bool has_built_frame(pid_t tid, const struct uwf_shadow_frame *call)
{
	struct uwf_regs regs = {0};
	uwf_ptrace_read_regs(tid, &regs);
	return regs.value[uwf_arch_host()->fp_reg] == call->pc_addr - UWF_WORD_SIZE;
}

/** A slot that sp has passed may keep its value, but the program no longer returns through it. */
static void note_pops(struct uwf_shadow *shadow, uint64_t sp)
{
	if (sp > top_of(shadow)->pushed_addr)
		top_of(shadow)->pushed_addr = 0;
	for (size_t i = shadow->count; i-- > 0;) {
		struct uwf_shadow_frame *frame = &shadow->frames[i];
		if (frame->kind == UWF_SHADOW_UNKNOWN)
			continue;
		if (frame->kind == UWF_SHADOW_SIGNAL || frame->pc_addr >= sp)
			return;
		frame->is_popped = true;
	}
}

/**
 * An adapter copies its return address without popping it. An interpreted method may push the same
 * value for a call of its own, but by then it has built a frame.
 */
static void note_store(const struct uwf_jit_thread *thread, struct uwf_shadow_frame *top,
		       uint64_t sp, bool in_hotspot)
{
	uint64_t value = uwf_thread_read_word(thread->tid, sp);
	if (top->kind == UWF_SHADOW_CALL && value == top->resume.pc &&
	    (top->is_popped || (in_hotspot && !has_built_frame(thread->tid, top))))
		uwf_shadow_frame_move(top, sp);
	else if (in_hotspot && is_generated(thread, value))
		top->pushed_addr = sp;
}

static void follow_plain(const struct uwf_jit_thread *thread, struct uwf_shadow *shadow,
			 const struct uwf_instruction *instruction, uint64_t sp, bool in_hotspot)
{
	struct uwf_shadow_frame *top = top_of(shadow);
	bool pushes = instruction->stack_effect == UWF_STACK_PUSHES;
	note_pops(shadow, sp);
	if (in_hotspot && pushes && instruction->reg == uwf_arch_host()->fp_reg) {
		// A stub builds its frame on a return address that it has made up, as at a
		// safepoint.
		if (sp != top->pc_addr - UWF_WORD_SIZE)
			uwf_shadow_push_unknown(shadow);
	} else if ((pushes || (instruction->stores_to_stack && !instruction->store_off)) &&
		   (in_hotspot || top->is_popped)) {
		note_store(thread, top, sp, in_hotspot);
	}
}

/**
 * Drops the calls whose return addresses lie below the new sp. Control must then be where the last
 * of them was to return: an exception or a deoptimization leaves frames that no call has made.
 */
static bool land(struct uwf_shadow *shadow, struct uwf_frame to, bool is_return)
{
	size_t count = shadow->count, left_count = count;
	for (size_t i = count; i-- > 0;) {
		if (shadow->frames[i].kind == UWF_SHADOW_UNKNOWN)
			continue;
		if (shadow->frames[i].pc_addr >= to.sp)
			break;
		left_count = i;
	}
	if (left_count == count && !is_return)
		return false;
	bool has_returned = left_count < count && shadow->frames[left_count].resume.pc == to.pc;
	shadow->count = left_count;
	if (!has_returned)
		uwf_shadow_push_unknown(shadow);
	return !has_returned || left_count + 1 < count;
}

static bool follow_hotspot(const struct uwf_jit_thread *thread, struct uwf_shadow *shadow,
			   const struct uwf_instruction *instruction, struct uwf_frame to)
{
	struct uwf_shadow_frame *top = top_of(shadow);
	bool jumps = instruction->kind == UWF_INSTRUCTION_JUMP && instruction->indirect;
	shadow->step_count++;
	if (jumps && top->pushed_addr == to.sp) {
		top->pushed_addr = 0;
		uwf_shadow_push_call(shadow, uwf_thread_read_word(thread->tid, to.sp), to.sp);
	} else if (jumps || instruction->kind == UWF_INSTRUCTION_RETURN) {
		return land(shadow, to, !jumps);
	}
	return false;
}

bool uwf_jit_calls_follow(struct uwf_jit_thread *thread, struct uwf_shadow *shadow,
			  const struct uwf_instruction *instruction, struct uwf_frame from,
			  struct uwf_frame to)
{
	bool in_hotspot = runs_hotspot_code(thread, from.pc);
	// Where the return address is in a register, nothing tells such a call from a jump.
	if (!uwf_arch_host()->call_push_size) {
		bool leaves = uwf_shadow_follow(shadow, instruction, from, to);
		if (in_hotspot && instruction->kind == UWF_INSTRUCTION_JUMP &&
		    instruction->indirect)
			uwf_shadow_push_unknown(shadow);
		return leaves;
	}
	bool leaves = in_hotspot && instruction->kind != UWF_INSTRUCTION_CALL
			      ? follow_hotspot(thread, shadow, instruction, to)
			      : uwf_shadow_follow(shadow, instruction, from, to);
	if (shadow->count && instruction->kind == UWF_INSTRUCTION_PLAIN)
		follow_plain(thread, shadow, instruction, to.sp, in_hotspot);
	return leaves;
}
