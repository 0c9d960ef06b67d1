/** A stopped process, live or recorded, as the code that takes snapshots of it sees it. */
#pragma once

#include "corpus/capture/maps.h"

#include <sys/types.h>

/** What Linux gives a process unless someone has changed it. */
#define UWF_DEFAULT_STACK_LIMIT (UINT64_C(8) << 20)

struct uwf_process {
	void *context;
	/** Returns how many bytes from @addr on it could read. */
	size_t (*read)(void *context, uint64_t addr, uint8_t *buf, size_t size);
	/** Opens the very file that @entry maps, or returns -1. */
	int (*open_file)(void *context, const struct uwf_maps_entry *entry);
	/** RLIMIT_STACK. */
	uint64_t stack_limit;
	/** The first sp, above which lie the arguments and the environment. 0 if unknown. */
	uint64_t initial_sp;
	/** An inode number stands for the same bytes throughout, so each file is opened once. */
	bool numbers_files;
};

/** A `read` for a source that holds no memory. */
size_t uwf_process_read_nothing(void *context, uint64_t addr, uint8_t *buf, size_t size);

/** A `read` for a thread on this machine. */
size_t uwf_thread_read(pid_t tid, uint64_t addr, uint8_t *buf, size_t size);

/** The number after "@field:" in /proc/TID/status, in @base. Returns false if it is not there. */
bool uwf_status_number(const char *status, const char *field, int base, uint64_t *value_out);

/** Replaces @text with /proc/TID/@name and returns it, or returns NULL if the thread is gone. */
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

/** Field @number, counted from 1, of the text of /proc/TID/stat. 0 if there is none. */
uint64_t uwf_stat_field(const char *stat, int number);
