/**
 * Moves a case to addresses that an aarch64 worker can map, and results back again. An x86-64 host
 * has no room for the addresses of a real ARM machine, and qemu gives every program the same ones,
 * so those of a program that it ran are the worker's own.
 *
 * Whole zones of 4 GiB move, and so does every register and aligned word that points into one. The
 * low 32 bits of an address stay as they are, as do its tag and its signature.
 */
#pragma once

#include "core/snapshot.h"

struct uwf_zone {
	/** Recorded addresses. */
	struct uwf_range range;
	uint64_t moved_addr;
};

/** Sorted, both before and after the move. `{0}` moves nothing. */
struct uwf_rebase {
	struct uwf_zone *zones;
	size_t count;
};

/** Plans the move of @snapshot, and of the worker's own addresses around @own_addr. */
void uwf_rebase_init(struct uwf_rebase *rebase, const struct uwf_snapshot *snapshot,
		     uint64_t own_addr);
void uwf_rebase_deinit(struct uwf_rebase *rebase);

/** Both are async-signal-safe, and leave a value that is in no zone as it is. */
uint64_t uwf_rebase_forth(const struct uwf_rebase *rebase, uint64_t value);
uint64_t uwf_rebase_back(const struct uwf_rebase *rebase, uint64_t value);

/** The id of the moved copy of @layout. Two plans agree on it only if they move it alike. */
struct uwf_id uwf_rebase_layout_id(const struct uwf_rebase *rebase,
				   const struct uwf_layout *layout);

/** Moved copies. The snapshot's refers to @layout, which is the moved copy of its own. */
struct uwf_layout *uwf_rebase_layout(const struct uwf_rebase *rebase,
				     const struct uwf_layout *layout);
struct uwf_snapshot *uwf_rebase_snapshot(const struct uwf_rebase *rebase,
					 const struct uwf_snapshot *snapshot,
					 struct uwf_layout *layout);

/** @layout is the recorded one. */
void uwf_rebase_edits(const struct uwf_rebase *rebase, const struct uwf_layout *layout,
		      const struct uwf_edits *edits, struct uwf_edits *moved_out);
