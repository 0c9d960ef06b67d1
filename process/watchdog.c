#include "process/watchdog.h"

#include "base/observer.h"
#include "process/proc.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define GAP_MAX_SECONDS (3 * UWF_WATCHDOG_TICK_MS / 1000.0)

struct usage {
	double cpu_seconds;
	uint64_t page_count;
	bool is_busy;
};

static bool has_busy_thread(const struct uwf_watchdog *watchdog, pid_t pid, struct uwf_bytes *text)
{
	UWF_AUTO(uwf_freep) int *tids = NULL;
	for (size_t i = uwf_proc_list(pid, "task", &tids); i--;) {
		char state = *uwf_stat_text(uwf_proc_read(tids[i], "stat", text), UWF_STAT_STATE);
		if (state == 'R' || state == 'D' || (state == 't' && watchdog->allows_debugger))
			return true;
	}
	return false;
}

static void add_process(const struct uwf_watchdog *watchdog, pid_t pid, struct usage *usage)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *stat = watchdog->watches_group ? uwf_proc_read(pid, "stat", &text) : NULL;
	// The time of a member that has ended passes to its parent.
	uint64_t ticks = uwf_stat_number(stat, UWF_STAT_CHILDREN_USER_TICKS) +
			 uwf_stat_number(stat, UWF_STAT_CHILDREN_SYSTEM_TICKS);
	usage->cpu_seconds +=
		uwf_proc_cpu_seconds(pid) + (double)ticks / (double)sysconf(_SC_CLK_TCK);
	const char *statm = uwf_proc_read(pid, "statm", &text);
	uint64_t resident, shared;
	if (statm && sscanf(statm, "%*u %" SCNu64 " %" SCNu64, &resident, &shared) == 2)
		usage->page_count += resident - shared;
	usage->is_busy = usage->is_busy || has_busy_thread(watchdog, pid, &text);
}

void uwf_watchdog_update(struct uwf_watchdog *watchdog, pid_t pid, uint64_t heartbeat)
{
	bool has_progressed = pid != watchdog->pid || heartbeat != watchdog->heartbeat;
	struct usage usage = {.is_busy = has_progressed};
	add_process(watchdog, pid, &usage);
	UWF_AUTO(uwf_freep) int *pids = NULL;
	for (size_t i = watchdog->watches_group ? uwf_proc_list(0, NULL, &pids) : 0; i--;)
		if (pids[i] != pid && getpgid(pids[i]) == pid)
			add_process(watchdog, pids[i], &usage);

	double now = uwf_clock_seconds(), gap = now - watchdog->checked_at;
	double slept = usage.is_busy ? 0 : gap < GAP_MAX_SECONDS ? gap : GAP_MAX_SECONDS;
	double used = usage.cpu_seconds - watchdog->cpu_seconds;
	watchdog->stalled_seconds =
		has_progressed ? 0 : watchdog->stalled_seconds + (used > slept ? used : slept);
	watchdog->memory_size = usage.page_count * (uint64_t)getpagesize();
	watchdog->pid = pid;
	watchdog->heartbeat = heartbeat;
	watchdog->checked_at = now;
	watchdog->cpu_seconds = usage.cpu_seconds;
}
