/** A helper program that never outlives us, with its output kept for error messages. */
#pragma once

#include "base/bytes.h"
#include "process/launch.h"

#include <stdbool.h>
#include <sys/types.h>

struct uwf_child {
	/** 0 when there is no process. It leads its own process group. */
	pid_t pid;
	/** Readable when the child has written to standard output or error. -1 after their end. */
	int output_fd;
	/** The first and the latest part of that output. */
	struct uwf_bytes output;
	/** As from waitpid(), once the child has been reaped. */
	int status;
};

#define UWF_CHILD_INIT ((struct uwf_child){.output_fd = -1})

/** The descriptor at which a child finds the first of those passed to it. */
enum { UWF_CHILD_FIRST_FD = 3 };

/** Runs @argv, looked up in PATH, with no standard input. */
UWF_CHECKED struct uwf_error *uwf_child_start(struct uwf_child *child, const char *const *argv,
					      const int *fds, size_t fd_count);
void uwf_child_deinit(struct uwf_child *child);

/** Collects the output that is waiting. Does not block. */
void uwf_child_drain(struct uwf_child *child);

/**
 * Waits up to @timeout_ms for @fd, which may be -1, to be readable, and says whether it is. Returns
 * early after collecting output, and on a signal.
 */
bool uwf_child_poll(struct uwf_child *child, int fd, int timeout_ms);

/** Whether the child has ended by itself, or does so within @timeout_ms. */
bool uwf_child_wait(struct uwf_child *child, int timeout_ms);

/** Kills the child's process group, reaps the child, and collects its last output. */
void uwf_child_stop(struct uwf_child *child);
