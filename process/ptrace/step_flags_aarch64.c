// A program cannot change the step bit, and there is no resume flag.
#include "process/ptrace/step_flags.h"

void uwf_step_flags_clear_trap(pid_t tid)
{
	(void)tid;
}

void uwf_step_flags_clear_resume(pid_t tid)
{
	(void)tid;
}
