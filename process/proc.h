/** Reads what Linux tells about a running process. No other file opens anything in /proc/PID. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>
#include <sys/types.h>

/** "/proc/PID/@name". The caller frees it. */
char *uwf_proc_path(pid_t pid, const char *name);
int uwf_proc_open(pid_t pid, const char *name, int flags);
/** Lists "task" or "fd" of @pid, or every process if @pid is 0. The caller frees the numbers. */
size_t uwf_proc_list(pid_t pid, const char *name, int **numbers_out);

/** Replaces @text with a thread's file @name and returns it. NULL if the thread is gone. */
const char *uwf_proc_read(pid_t tid, const char *name, struct uwf_bytes *text);

/** One such file that stays open, since opening it costs more than reading it. `{0}` is closed. */
struct uwf_proc_file {
	pid_t tid;
	int fd;
};

/** As uwf_proc_read(), always with the same @name. It must be closed when the thread calls exec. */
const char *uwf_proc_file_read(struct uwf_proc_file *file, pid_t tid, const char *name,
			       struct uwf_bytes *text);
void uwf_proc_file_close(struct uwf_proc_file *file);

/** Numbered as in proc(5). */
enum uwf_stat_field {
	UWF_STAT_STATE = 3,
	UWF_STAT_PARENT = 4,
	UWF_STAT_CHILDREN_USER_TICKS = 16,
	UWF_STAT_CHILDREN_SYSTEM_TICKS = 17,
	UWF_STAT_START_TICKS = 22,
	UWF_STAT_INITIAL_SP = 28,
	UWF_STAT_IGNORED_SIGNALS = 33,
	UWF_STAT_CAUGHT_SIGNALS = 34,
	UWF_STAT_LAST_CPU = 39,
};

/** A field in the text of a `stat` file, which may be NULL. "" or 0 if it is not there. */
const char *uwf_stat_text(const char *stat, enum uwf_stat_field number);
uint64_t uwf_stat_number(const char *stat, enum uwf_stat_field number);
/** The number after "@field:" in the text of a `status` file. Returns false if it is not there. */
bool uwf_status_number(const char *status, const char *field, int base, uint64_t *value_out);

/**
 * The id by which a process in a container knows itself: the last of "NSpid" or "NStgid". @outer_id
 * if the kernel has no such line.
 */
pid_t uwf_status_inner_id(const char *status, const char *field, pid_t outer_id);

/** These read the file too, and return 0 if the thread is gone. */
uint64_t uwf_proc_stat_number(pid_t tid, enum uwf_stat_field number);
uint64_t uwf_proc_status_number(pid_t tid, const char *field, int base);

/** Whether @pid is @ancestor, or was started by it through any number of processes. */
bool uwf_proc_descends_from(pid_t pid, pid_t ancestor);
/** The CPU time of all its threads. 0 if it is gone. */
double uwf_proc_cpu_seconds(pid_t pid);
/** The file that this process runs, or NULL. The caller frees it. */
char *uwf_proc_own_program(void);

/** Returns how many bytes from @addr on it could read. */
size_t uwf_thread_read(pid_t tid, uint64_t addr, uint8_t *buf, size_t size);

/** 0 if it cannot be read. */
uint64_t uwf_thread_read_word(pid_t tid, uint64_t addr);
