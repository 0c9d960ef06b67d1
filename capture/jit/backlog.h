/** Snapshots that wait for a runtime to write its code names at exit. `{0}` is empty. */
#pragma once

#include "capture/capture.h"
#include "capture/jit/jit.h"

struct uwf_jit_backlog {
	struct uwf_jit_waiting *items;
	size_t count;
	uint64_t size;
	bool has_overflowed;
};

void uwf_jit_backlog_deinit(struct uwf_jit_backlog *backlog);

/** Returns false if the snapshot is to be saved now. @origin's strings must outlive the backlog. */
bool uwf_jit_backlog_hold(struct uwf_jit_backlog *backlog, const struct uwf_jit *jit,
			  struct uwf_snapshot *snapshot, const struct uwf_origin *origin);

/** Names the snapshots, as far as that is possible by now, and adds them to @capture. */
UWF_CHECKED struct uwf_error *uwf_jit_backlog_save(const struct uwf_jit_backlog *backlog,
						   struct uwf_jit *jit,
						   struct uwf_capture *capture);
