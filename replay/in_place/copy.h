/** A contained copy of a program at the start of its handler, which can be run again and again. */
#pragma once

#include "replay/in_place/delivery.h"
#include "replay/in_place/pages.h"
#include "replay/targets.h"

/** A word of the interrupted stack that points to code. */
struct uwf_return_slot {
	uint64_t value, addr;
};

struct uwf_copy {
	struct uwf_puppet *puppet;
	/** A reference. */
	struct uwf_snapshot *snapshot;
	struct uwf_handler_entry entry;
	struct uwf_traps traps;
	struct uwf_pages pages;
	struct uwf_arrival arrival;
	/** Sorted by value. Made when first needed. */
	struct uwf_return_slot *slots;
	size_t slot_count;
	/** The longest that a run has taken to return. */
	uint64_t longest_microseconds;
};

/**
 * Takes @puppet, whatever happens. With @on_demand it is empty, and otherwise it has the process of
 * @snapshot, which has a handler entry and its modules.
 */
UWF_CHECKED struct uwf_error *uwf_copy_create(struct uwf_puppet *puppet, bool on_demand,
					      struct uwf_snapshot *snapshot,
					      const char *allowed_calls,
					      struct uwf_unsafe_functions *cache,
					      struct uwf_copy **copy_out);
void uwf_copy_destroy(struct uwf_copy *copy);
UWF_DEFINE_AUTO(struct uwf_copy, uwf_copy_destroy)

/** @snapshot is of the same moment, and may have more or less of its memory. */
void uwf_copy_rebind(struct uwf_copy *copy, struct uwf_snapshot *snapshot);

enum uwf_care {
	/** For fuzzing: pages stay hot, each trap works once, and a failure has no scene. */
	UWF_CARE_QUICK,
	UWF_CARE_EXACT,
	/** As exact, with the full time. */
	UWF_CARE_PATIENT,
};

struct uwf_attempt {
	/** With no sites, frames or signature. */
	struct uwf_result result;
	/** The handler came to its end, though an oracle may object to how. */
	bool finished;
	/** A cheap stand-in for the signature. */
	uint64_t site_key;
	/** The handler's own registers and stack where it failed. May be NULL. */
	struct uwf_snapshot *scene;
};

void uwf_attempt_deinit(struct uwf_attempt *attempt);

/** Fails only if the process is lost. @attempt starts zeroed. */
UWF_CHECKED struct uwf_error *uwf_copy_run(struct uwf_copy *copy, const struct uwf_edits *edits,
					   const struct uwf_target_spec *limits, enum uwf_care care,
					   uint8_t filler, struct uwf_attempt *attempt);

/**
 * After a run: a hash of all that the handler wrote, and a guess at the frames that it saw, which
 * are the return addresses that it copied from the interrupted stack. Returns how many of those
 * there are.
 */
size_t uwf_copy_survey(struct uwf_copy *copy, uint64_t *digest_out, struct uwf_frame *frames,
		       size_t max_count);
