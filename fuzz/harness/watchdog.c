#include "fuzz/harness/watchdog.h"

#include "core/file.h"
#include "core/observer.h"

#include <string.h>
#include <time.h>

#define GRACE_SECONDS 0.5
#define TICK_MAX_SECONDS (UWF_WATCHDOG_TICK_MS / 500.0)

static double cpu_seconds(pid_t pid)
{
	clockid_t clock;
	struct timespec used = {0};
	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static bool is_asleep(pid_t pid)
{
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("/proc/%d/stat", pid);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_error_destroy(uwf_file_read(path, 1 << 16, &text));
	const char *name_end = strrchr(uwf_bytes_text(&text), ')');
	return name_end && strncmp(name_end, ") S", 3) == 0;
}

bool uwf_watchdog_check(struct uwf_watchdog *watchdog)
{
	struct uwf_control *control = watchdog->control;
	double now = uwf_clock_seconds(), used = cpu_seconds(watchdog->pid);
	double elapsed = now - watchdog->checked_at;
	uint64_t beat = control->beat;
	// Waiting for a busy machine's CPU does not count, nor does a stop in a debugger.
	if (beat != watchdog->beat || !control->limit_ms)
		watchdog->stalled_seconds = 0;
	else if (is_asleep(watchdog->pid))
		watchdog->stalled_seconds +=
			elapsed < TICK_MAX_SECONDS ? elapsed : TICK_MAX_SECONDS;
	else
		watchdog->stalled_seconds += used - watchdog->cpu_seconds;
	watchdog->beat = beat;
	watchdog->checked_at = now;
	watchdog->cpu_seconds = used;

	// A campaign cuts a run short much sooner. That may leave a lock held, which it mends with
	// a new process, and a harness has only the one.
	double limit = (double)control->timeout_ms / 1000;
	if (watchdog->stalled_seconds >= limit) {
		control->hung_beat = beat;
		tgkill(watchdog->pid, watchdog->pid, UWF_HANG_SIGNAL);
	}
	return watchdog->stalled_seconds < limit + GRACE_SECONDS;
}
