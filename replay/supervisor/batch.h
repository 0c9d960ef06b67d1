/**
 * Hands cases to workers through shared memory. The batch is a run of records:
 *
 *   UWF_TAG_SHARED_MODULE  id, offset among the modules, size, extents, PLTs
 *   UWF_TAG_SHARED_LAYOUT  id, a layout's body
 *   UWF_TAG_SHARED_CASE    the case's id, a UWF_TAG_SNAPSHOT record, a UWF_TAG_EDITS record
 *
 * Nothing is compressed or hashed there, so a worker needs no library but libc.
 */
#pragma once

#include "core/case.h"

struct uwf_batch {
	int modules_fd, cases_fd;
	uint64_t version, size;
	/** The modules that have been copied, each with its offset. */
	struct uwf_id_set modules;
	uint64_t modules_size;
	/**
	 * The architecture of the cases that are not of the host's, or NULL. Beside the host's own,
	 * those with no modules do not count: a campaign only takes hints from them.
	 */
	const struct uwf_arch *foreign_arch;
};

/** Needs uwf_batch_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_batch_init(struct uwf_batch *batch);
void uwf_batch_deinit(struct uwf_batch *batch);

/** Replaces the cases, whose ids must be up to date and whose modules must be loaded. */
UWF_CHECKED struct uwf_error *uwf_batch_fill(struct uwf_batch *batch, struct uwf_case *const *cases,
					     size_t count);

/** For a call on shared memory that has just set errno. */
UWF_CHECKED struct uwf_error *uwf_batch_sharing_error(void);
