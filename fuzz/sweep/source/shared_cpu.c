#include "fuzz/sweep/source/shared_cpu.h"

void uwf_shared_cpu_take(struct uwf_shared_cpu *shared, pid_t tid)
{
	if (shared->tid == tid)
		return;
	uwf_shared_cpu_release(shared);
	shared->tid = tid;
	cpu_set_t allowed;
	if (sched_getaffinity(tid, sizeof(allowed), &allowed) != 0 ||
	    !CPU_ISSET((size_t)sched_getcpu(), &allowed))
		return;
	uwf_pin_beside(&shared->tracer, 0);
	uwf_pin_borrow(&shared->thread, tid);
}

void uwf_shared_cpu_release(struct uwf_shared_cpu *shared)
{
	if (!shared->tid)
		return;
	uwf_pin_return(&shared->thread, shared->tid);
	uwf_pin_release(&shared->tracer);
	shared->tid = 0;
}
