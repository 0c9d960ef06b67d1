/**
 * Runs a live program's handler at one instruction after another, with no fork for each. One
 * contained process holds the pages that the handler reads, and has them brought up to date.
 */
#pragma once

#include "capture/process.h"
#include "core/handler_entry.h"
#include "replay/targets.h"

struct uwf_mirror;

/** @spec is borrowed. */
UWF_CHECKED struct uwf_error *uwf_mirror_create(const struct uwf_target_spec *spec,
						struct uwf_mirror **mirror_out);
void uwf_mirror_destroy(struct uwf_mirror *mirror);

/**
 * @snapshot is of a stopped thread of @process, and has its modules. It gets @entry, whose name and
 * errno are filled in here. A failure is only a candidate, and has no signature.
 */
UWF_CHECKED struct uwf_error *uwf_mirror_run(struct uwf_mirror *mirror,
					     const struct uwf_process *process,
					     struct uwf_snapshot *snapshot,
					     struct uwf_handler_entry *entry,
					     struct uwf_result *result_out);

/** After a run that gave @result: whether the handler reads its context, or calls anything much. */
UWF_CHECKED struct uwf_error *
uwf_mirror_does_work(struct uwf_mirror *mirror, const struct uwf_result *result, bool *works_out);

/** After a run: adds to its @snapshot every page that it needs, so that it stands alone. */
UWF_CHECKED struct uwf_error *uwf_mirror_complete(struct uwf_mirror *mirror,
						  struct uwf_snapshot *snapshot);
