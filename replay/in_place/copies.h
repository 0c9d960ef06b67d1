/** Finds or makes the copy in which a case can be run. */
#pragma once

#include "replay/in_place/copy/copy.h"
#include "replay/in_place/source/rr.h"

/** Set `spec` and leave the rest zero. */
struct uwf_copies {
	const struct uwf_target_spec *spec;
	struct uwf_unsafe_functions unsafe_functions;
	/** Forks of a live program, which last as long as this does. */
	struct uwf_copy **forks;
	size_t fork_count;
	struct uwf_rr_source *rr;
	/** The last diversion, and the last process that was rebuilt from a case. */
	struct uwf_copy *diversion, *rebuilt;
};

void uwf_copies_deinit(struct uwf_copies *copies);

/** Takes @sandbox, which may be one that can only be read. */
UWF_CHECKED struct uwf_error *uwf_copies_add_fork(struct uwf_copies *copies,
						  struct uwf_snapshot *snapshot,
						  struct uwf_sandbox *sandbox);

/**
 * For a job, which is a fork of the process that has @parent. Only a tracer can run a copy, so the
 * job gets its own. They read their pages from those of @parent, which must not run meanwhile.
 */
UWF_CHECKED struct uwf_error *uwf_copies_share(struct uwf_copies *copies,
					       const struct uwf_copies *parent);

/** NULL unless @entry is of one of the forks. */
struct uwf_copy *uwf_copies_find_fork(const struct uwf_copies *copies,
				      const struct uwf_handler_entry *entry);

/** Makes `rr` the trace of @entry, or the one that the user gave in its place. */
UWF_CHECKED struct uwf_error *uwf_copies_open_trace(struct uwf_copies *copies,
						    const struct uwf_handler_entry *entry);

/** A process with only what @snapshot holds. This and the next own what they return. */
UWF_CHECKED struct uwf_error *uwf_copies_rebuild(struct uwf_copies *copies,
						 struct uwf_snapshot *snapshot, bool fresh,
						 struct uwf_copy **copy_out);

/** With @fresh, it is not one that has run before, unless it is a fork. */
UWF_CHECKED struct uwf_error *uwf_copies_get(struct uwf_copies *copies,
					     struct uwf_snapshot *snapshot,
					     const struct uwf_handler_entry *entry, bool fresh,
					     struct uwf_copy **copy_out);
