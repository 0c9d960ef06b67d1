/** What `setup` has made that a fork would lose, or would share with the next fork. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** `{0}` has none. */
struct uwf_resources {
	/** As they were before `setup`. */
	int *old_fds;
	size_t old_fd_count, old_shared_count, old_thread_count;

	struct uwf_new_fd {
		int fd;
		/** A file's position, or -1 for a pipe. */
		off_t off;
	} * fds;
	size_t fd_count;
};

/** Call before `setup`. They last for the life of the process. */
void uwf_resources_begin(struct uwf_resources *resources);

/** Call after it. Returns whether each fork can be given them as they are now. */
bool uwf_resources_end(struct uwf_resources *resources);

/** Undoes what a fork has done to them: it empties the pipes, and rewinds the files. */
void uwf_resources_reset(const struct uwf_resources *resources);
