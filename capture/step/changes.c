#include "capture/step/changes.h"

#include "process/ptrace/cpu.h"
#include "process/ptrace/ptrace.h"

static uint64_t bit_of(int signal)
{
	return signal ? UINT64_C(1) << (signal - 1) : 0;
}

void uwf_step_changes_make(struct uwf_step_changes *changes, pid_t tid, int held_signal)
{
	uint64_t now;
	if ((changes->has_step_mask && changes->held_signal == held_signal) ||
	    !uwf_ptrace_read_mask(tid, &now))
		return;
	uint64_t own = now ^ changes->flipped_mask;
	uint64_t wanted = (own & ~bit_of(SIGTRAP)) | bit_of(held_signal);
	if (wanted != now)
		uwf_ptrace_write_mask(tid, wanted);
	changes->flipped_mask = own ^ wanted;
	changes->has_step_mask = true;
	changes->held_signal = held_signal;
}

void uwf_step_changes_undo(struct uwf_step_changes *changes, pid_t tid)
{
	uint64_t now;
	if (changes->flipped_mask && uwf_ptrace_read_mask(tid, &now))
		uwf_ptrace_write_mask(tid, now ^ changes->flipped_mask);
	changes->flipped_mask = 0;
	changes->has_step_mask = false;
	// This stays due: the step into a handler may leave the flag in the signal frame.
	if (changes->has_popped_flags)
		uwf_cpu_clear_trap_flag(tid);
}
