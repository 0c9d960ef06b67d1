/** Opens a core that may be compressed with zstd, as systemd-coredump stores it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/** Fills @buf with the first @size bytes of the content at @fd. */
bool uwf_core_peek(int fd, void *buf, size_t size);

/**
 * Gives a new descriptor for the content at @fd: the same file, or a sparse, nameless one in
 * $TMPDIR. If the compressed data is cut off or damaged, that holds what came before, and
 * @damage_out says so.
 */
UWF_CHECKED struct uwf_error *uwf_core_unpack(int fd, int *plain_fd_out,
					      struct uwf_error **damage_out);
