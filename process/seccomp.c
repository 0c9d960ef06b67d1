#include "process/seccomp.h"

#include "process/proc.h"

#include <linux/seccomp.h>
#include <unistd.h>

static uint64_t count_filters(pid_t tid)
{
	return uwf_proc_status_number(tid, "Seccomp_filters", 10);
}

bool uwf_seccomp_has_own_filter(pid_t tid)
{
	uint64_t mode = uwf_proc_status_number(tid, "Seccomp", 10);
	if (mode != SECCOMP_MODE_FILTER)
		return mode;
	// Linux before 5.9 does not count them.
	uint64_t count = count_filters(tid);
	if (!count || count != count_filters(getpid()))
		return true;
	// As many filters are the same ones only if both got them from one place: from a common
	// ancestor, or from the container, whose processes need not descend from its first.
	pid_t pid = (pid_t)uwf_proc_status_number(tid, "Tgid", 10);
	for (pid_t giver = getpid(); giver && count_filters(giver) == count;
	     giver = (pid_t)uwf_proc_stat_number(giver, UWF_STAT_PARENT))
		if (uwf_proc_descends_from(pid, giver))
			return false;
	return count_filters(1) != count;
}
