#include "replay/worker/program_usage.h"

#include "core/file.h"
#include "core/observer.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INTERVAL_SECONDS 0.015

struct sample {
	uint64_t ticks, pages;
	bool is_busy;
};

/** What follows the name in a `stat` file, or NULL. */
static const char *read_stat(const char *folder, const char *id, struct uwf_bytes *text)
{
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/%s/stat", folder, id);
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = uwf_file_read(path, 1 << 16, text);
	return err ? NULL : strrchr(uwf_bytes_text(text), ')');
}

static bool has_busy_thread(const char *id, struct uwf_bytes *text)
{
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_format("/proc/%s/task", id);
	DIR *tasks = opendir(folder);
	bool is_busy = false;
	for (const struct dirent *task; tasks && !is_busy && (task = readdir(tasks));) {
		const char *fields =
			*task->d_name == '.' ? NULL : read_stat(folder, task->d_name, text);
		is_busy = fields && (!strncmp(fields, ") R", 3) || !strncmp(fields, ") D", 3));
	}
	if (tasks)
		closedir(tasks);
	return is_busy;
}

static void add_process(struct sample *sample, const char *id)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *fields = read_stat("/proc", id, &text);
	uint64_t ticks[4], pages;
	// Fields 14 to 17 and 24 of proc(5).
	if (!fields || sscanf(fields,
			      ") %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64
			      " %" SCNu64 " %" SCNu64 " %*s %*s %*s %*s %*s %*s %" SCNu64,
			      &ticks[0], &ticks[1], &ticks[2], &ticks[3], &pages) != 5)
		return;
	sample->ticks += ticks[0] + ticks[1] + ticks[2] + ticks[3];
	sample->pages += pages;
	sample->is_busy = sample->is_busy || has_busy_thread(id, &text);
}

void uwf_program_usage_update(struct uwf_program_usage *usage)
{
	double elapsed = uwf_clock_seconds() - usage->checked_at;
	DIR *processes = elapsed < INTERVAL_SECONDS ? NULL : opendir("/proc");
	if (!processes)
		return;
	struct sample sample = {0};
	for (const struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0 && (pid == usage->group || getpgid(pid) == usage->group))
			add_process(&sample, entry->d_name);
	}
	closedir(processes);
	double cpu_seconds = (double)sample.ticks / (double)sysconf(_SC_CLK_TCK);
	double used = cpu_seconds > usage->cpu_seconds ? cpu_seconds - usage->cpu_seconds : 0;
	// A longer pause is this process's own.
	double slept = sample.is_busy			? 0
		       : elapsed < 3 * INTERVAL_SECONDS ? elapsed
							: INTERVAL_SECONDS;
	usage->seconds += used > slept ? used : slept;
	usage->cpu_seconds = cpu_seconds;
	usage->checked_at += elapsed;
	usage->memory_size = sample.pages * (uint64_t)getpagesize();
}
