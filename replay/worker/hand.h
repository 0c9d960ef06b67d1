/** The cases that a worker has been dealt: its reading of replay/deck.h. */
#pragma once

#include "core/rebase.h"

#define UWF_SPAN_ANONYMOUS UINT64_MAX

/** Recorded addresses, and where in UWF_FD_MODULES their bytes are. */
struct uwf_span {
	struct uwf_range range;
	uint64_t shared_off;
};

/** What it takes to map the modules of one layout. */
struct uwf_plan {
	struct uwf_id layout_id;
	struct uwf_span *spans;
	size_t span_count;
};

struct uwf_dealt_case {
	struct uwf_id id;
	struct uwf_snapshot *snapshot;
	const struct uwf_plan *plan;
	/** Encoded, in the deck. */
	struct uwf_reader edits;
	uint32_t index;
	struct uwf_hand *hand;
	/** Made by uwf_dealt_case_move(). */
	struct uwf_moved_case *moved;
};

struct uwf_moved_case {
	struct uwf_dealt_case dealt;
	struct uwf_rebase rebase;
};

/** `{0}` is empty. Modules stay for the life of the worker. */
struct uwf_hand {
	struct uwf_dealt_case *cases;
	size_t count;

	uint64_t version;
	struct uwf_reader deck;
	struct uwf_id_set modules, module_offsets, layouts, plans;
};

/** Reads the deck, unless the hand has that version of it already. */
UWF_CHECKED struct uwf_error *uwf_hand_update(struct uwf_hand *hand, uint64_t version,
					      uint64_t size);

/** The case at addresses that an aarch64 worker can map. It lasts as long as @dealt does. */
const struct uwf_moved_case *uwf_dealt_case_move(const struct uwf_dealt_case *dealt);

void uwf_dealt_case_edits(const struct uwf_dealt_case *dealt, struct uwf_edits *edits_out);
