#include "capture/step/goroutines.h"

#include "process/proc.h"
#include "process/ptrace/ptrace.h"

#include <stdlib.h>
#include <string.h>

enum {
	// Go's internal ABI keeps `g` in r14 or x28.
	X86_64_G_REG = 14,
	AARCH64_G_REG = 28,
	// A call that panics, or whose goroutine sleeps for ever, never comes back.
	PARKED_MAX = 1024,
};

/** A `g` starts with the two ends of its stack. cgo relies on that too. */
static struct uwf_goroutine read_goroutine(pid_t tid, uint64_t addr)
{
	return (struct uwf_goroutine){
		addr, uwf_range_between(uwf_thread_read_word(tid, addr),
					uwf_thread_read_word(tid, addr + UWF_WORD_SIZE))};
}

struct uwf_goroutine uwf_goroutine_find(pid_t tid)
{
	const struct uwf_arch *arch = uwf_arch_host();
	struct uwf_regs regs = {0};
	uwf_ptrace_read_regs(tid, &regs);
	struct uwf_goroutine found = read_goroutine(
		tid, regs.value[arch == &uwf_arch_x86_64 ? X86_64_G_REG : AARCH64_G_REG]);
	return found.stack.start && uwf_range_has(found.stack, regs.value[arch->sp_reg])
		       ? found
		       : (struct uwf_goroutine){0};
}

void uwf_parked_calls_deinit(struct uwf_parked_calls *calls)
{
	UWF_EACH(call, calls->items, calls->count)
		uwf_shadow_deinit(&call->shadow);
	free(calls->items);
}

static struct uwf_parked_call take_out(struct uwf_parked_calls *calls, struct uwf_parked_call *call)
{
	struct uwf_parked_call taken = *call;
	memmove(call, call + 1, (size_t)(calls->items + --calls->count - call) * sizeof(*call));
	return taken;
}

void uwf_parked_calls_add(struct uwf_parked_calls *calls, struct uwf_parked_call call)
{
	struct uwf_parked_call *stale =
		UWF_FIND(item, calls->items, calls->count,
			 item->pid == call.pid && item->goroutine.addr == call.goroutine.addr);
	if (stale || calls->count == PARKED_MAX) {
		struct uwf_parked_call dropped = take_out(calls, stale ? stale : calls->items);
		uwf_shadow_deinit(&dropped.shadow);
	}
	*UWF_APPEND(calls->items, calls->count) = call;
}

size_t uwf_parked_calls_watch(const struct uwf_parked_calls *calls, pid_t pid, uint64_t *addrs,
			      size_t count, size_t max_count)
{
	for (size_t i = calls->count; i-- > 0 && count < max_count;) {
		const struct uwf_parked_call *call = &calls->items[i];
		if (call->pid == pid && !UWF_FIND(addr, addrs, count, *addr == call->at.pc))
			addrs[count++] = call->at.pc;
	}
	return count;
}

/** The goroutine may have come back unseen, and be here again through other callers. */
static bool has_same_callers(const struct uwf_shadow *shadow, pid_t tid, uint64_t distance)
{
	return !uwf_arch_host()->call_push_size ||
	       !UWF_FIND(frame, shadow->frames, shadow->count,
			 uwf_thread_read_word(tid, frame->pc_addr + distance) != frame->resume.pc);
}

bool uwf_parked_calls_take(struct uwf_parked_calls *calls, pid_t pid, pid_t tid,
			   struct uwf_frame at, struct uwf_parked_call *call_out)
{
	UWF_EACH(call, calls->items, calls->count) {
		if (call->pid != pid || call->at.pc != at.pc)
			continue;
		struct uwf_goroutine now = read_goroutine(tid, call->goroutine.addr);
		uint64_t distance = uwf_range_end(now.stack) - uwf_range_end(call->goroutine.stack);
		if (call->at.sp + distance != at.sp ||
		    !has_same_callers(&call->shadow, tid, distance))
			continue;
		UWF_EACH(frame, call->shadow.frames, call->shadow.count)
			uwf_shadow_frame_move(frame, frame->pc_addr + distance);
		call->goroutine = now;
		*call_out = take_out(calls, call);
		return true;
	}
	return false;
}
