/** Imports the branches and sampled stacks that `perf script` prints. */
#pragma once

#include "capture/importer.h"

extern const struct uwf_importer uwf_branch_importer;

/** A sealed snapshot that is @trace, of which it takes a reference, and has no code yet. */
struct uwf_snapshot *uwf_trace_snapshot_create(const struct uwf_arch *arch,
					       struct uwf_trace *trace);

/** Saves such a snapshot, as seen at @origin by the thread of its first record. */
UWF_CHECKED struct uwf_error *uwf_capture_save_trace(struct uwf_capture *capture,
						     struct uwf_snapshot *snapshot,
						     struct uwf_origin origin);
