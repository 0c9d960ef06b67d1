#include "process/pin.h"

#include "process/proc.h"

void uwf_pin_beside(struct uwf_pin *pin, pid_t pid)
{
	int current = sched_getcpu();
	cpu_set_t one;
	CPU_ZERO(&one);
	if (pid)
		sched_getaffinity(pid, sizeof(one), &one);
	else if (current >= 0)
		CPU_SET((size_t)current, &one);
	uwf_pin_release(pin);
	if (CPU_COUNT(&one) == 1 && sched_getaffinity(0, sizeof(pin->before), &pin->before) == 0)
		sched_setaffinity(0, sizeof(one), &one);
}

void uwf_pin_to_nth(struct uwf_pin *pin, size_t index)
{
	uwf_pin_release(pin);
	if (sched_getaffinity(0, sizeof(pin->before), &pin->before) != 0)
		return;
	index %= (size_t)CPU_COUNT(&pin->before);
	cpu_set_t one;
	CPU_ZERO(&one);
	for (size_t cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &pin->before) && !index--)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

void uwf_pin_move_beside(pid_t tid)
{
	size_t cpu = uwf_proc_stat_number(tid, UWF_STAT_LAST_CPU);
	cpu_set_t allowed, one;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || !CPU_ISSET(cpu, &allowed))
		return;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

void uwf_pin_release(struct uwf_pin *pin)
{
	uwf_pin_return(pin, 0);
}

void uwf_pin_share(pid_t pid)
{
	cpu_set_t own;
	if (sched_getaffinity(0, sizeof(own), &own) == 0)
		sched_setaffinity(pid, sizeof(own), &own);
}

void uwf_pin_borrow(struct uwf_pin *pin, pid_t pid)
{
	if (sched_getaffinity(pid, sizeof(pin->before), &pin->before) == 0)
		uwf_pin_share(pid);
}

void uwf_pin_return(struct uwf_pin *pin, pid_t pid)
{
	if (CPU_COUNT(&pin->before))
		sched_setaffinity(pid, sizeof(pin->before), &pin->before);
	CPU_ZERO(&pin->before);
}
