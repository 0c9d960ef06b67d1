/** A contained copy of a program at the start of its handler, which can be run again and again. */
#pragma once

#include "replay/breakpoints.h"
#include "replay/in_place/copy/call_sites.h"
#include "replay/in_place/copy/delivery.h"
#include "replay/in_place/copy/pages.h"
#include "replay/targets.h"

/** A word of the interrupted stack that points to code. */
struct uwf_return_slot {
	uint64_t value, addr;
};

struct uwf_copy {
	struct uwf_sandbox *sandbox;
	/** A process with sealed memory cannot be restored, so `sandbox` gets its pages from it. */
	struct uwf_sandbox *sealed;
	/** A reference. */
	struct uwf_snapshot *snapshot;
	struct uwf_handler_entry entry;
	/** Those of `entry`, unless they are replaced, and a bit for each that a run has entered.
	 */
	struct uwf_walkers walkers;
	unsigned used_walkers;
	/** The last of them had room for few frames. */
	bool has_short_walks;
	struct uwf_traps traps;
	struct uwf_covered_process covered;
	/** It has got a page of code since its breakpoints were last written. */
	bool has_new_code;
	struct uwf_pages pages;
	struct uwf_call_sites call_sites;
	/** How many layouts it has been bound to, now and when `call_sites` were patched. */
	uint64_t layout_count, patched_layout_count;
	/** Some run has had the handler's own signal unblocked. */
	bool unblocks_own_signal;
	struct uwf_handler_start start;
	/** The signal frame as the last run left it. */
	struct uwf_bytes frame_after;
	/** Sorted by value. Made when first needed. */
	struct uwf_return_slot *slots;
	size_t slot_count;
	/** The longest that a run has taken to return. */
	uint64_t longest_microseconds;
};

/**
 * Takes @sandbox, whatever happens. With @on_demand it is empty, and otherwise it has the process
 * of
 * @snapshot, which has a handler entry and its modules.
 */
UWF_CHECKED struct uwf_error *uwf_copy_create(struct uwf_sandbox *sandbox, bool on_demand,
					      struct uwf_snapshot *snapshot,
					      const char *allowed_calls,
					      struct uwf_unsafe_functions *cache,
					      struct uwf_copy **copy_out);
void uwf_copy_destroy(struct uwf_copy *copy);
UWF_DEFINE_AUTO(struct uwf_copy, uwf_copy_destroy)

/** @snapshot is of the same moment, and may have more or less of its memory. */
void uwf_copy_rebind(struct uwf_copy *copy, struct uwf_snapshot *snapshot);

/**
 * After a run: a hash of all that the handler wrote, and a guess at the frames that it saw, which
 * are the return addresses that it copied from the interrupted stack. Returns how many of those
 * there are.
 */
size_t uwf_copy_survey(struct uwf_copy *copy, uint64_t *digest_out, struct uwf_frame *frames,
		       size_t max_count);
