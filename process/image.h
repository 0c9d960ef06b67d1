/** Copies a stopped process's memory from outside, so that it makes no system call for that. */
#pragma once

#include "core/layout.h"

#include <sys/types.h>

enum { UWF_IMAGE_MAX_SIZE = 256 << 20 };

/**
 * Writes the pages of @range to @fd, each at the offset that is its address. With @is_anonymous, it
 * skips those that were never touched. Returns false if a write fails.
 */
bool uwf_image_copy_range(pid_t tid, struct uwf_range range, bool is_anonymous, int fd);

/** A sparse file in memory, with all that @layout's modules do not hold, as /proc/PID/mem has it.
 */
UWF_CHECKED struct uwf_error *uwf_image_create(pid_t tid, const struct uwf_layout *layout,
					       int *fd_out);
