/** A stopped process, live or recorded, as the code that takes snapshots of it sees it. */
#pragma once

#include "process/maps.h"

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
static inline size_t uwf_process_read_nothing(void *context, uint64_t addr, uint8_t *buf,
					      size_t size)
{
	(void)context, (void)addr, (void)buf, (void)size;
	return 0;
}
