/** Compresses one buffer at a time on a second thread. `{0}` is an idle compressor. */
#pragma once

#include "base/bytes.h"

#include <pthread.h>
#include <stdbool.h>

/** It may not be moved while it is busy. */
struct uwf_compressor {
	bool is_busy, has_thread;
	pthread_t thread;
	struct uwf_bytes content, frame;
};

void uwf_compressor_deinit(struct uwf_compressor *compressor);

/** Takes what @content holds, and leaves it empty. The compressor must be idle. */
void uwf_compressor_start(struct uwf_compressor *compressor, struct uwf_bytes *content);

/** Waits for the frame, which is good until the next start. NULL if the compressor was idle. */
const struct uwf_bytes *uwf_compressor_finish(struct uwf_compressor *compressor);
