/** The worker's view of the cases in replay/supervisor/batch.h. */
#pragma once

#include "core/arch/rebase.h"

#define UWF_ANONYMOUS UINT64_MAX

/** Recorded addresses, and where in UWF_FD_MODULES their bytes are. */
struct uwf_mapped_range {
	struct uwf_range range;
	uint64_t shared_off;
};

/** What it takes to map the modules of one layout. */
struct uwf_plan {
	struct uwf_id layout_id;
	struct uwf_mapped_range *spans;
	size_t span_count;
};

struct uwf_loaded_case {
	struct uwf_id id;
	struct uwf_snapshot *snapshot;
	const struct uwf_plan *plan;
	/** Encoded, in the batch. */
	struct uwf_reader edits;
	uint32_t index;
	struct uwf_loaded_batch *batch;
	/** Made by uwf_loaded_case_move(). */
	struct uwf_moved_case *moved;
};

struct uwf_moved_case {
	struct uwf_loaded_case loaded;
	struct uwf_rebase rebase;
};

/** `{0}` is empty. Modules stay for the life of the worker. */
struct uwf_loaded_batch {
	struct uwf_loaded_case *cases;
	size_t count;

	uint64_t version;
	struct uwf_reader records;
	struct uwf_id_set modules, module_offsets, layouts, plans;
};

/** Reads the batch, unless the batch has that version of it already. */
UWF_CHECKED struct uwf_error *uwf_loaded_batch_update(struct uwf_loaded_batch *batch,
						      uint64_t version, uint64_t size);

/** The case at addresses that an aarch64 worker can map. It lasts as long as @loaded does. */
const struct uwf_moved_case *uwf_loaded_case_move(const struct uwf_loaded_case *loaded);

void uwf_loaded_case_edits(const struct uwf_loaded_case *loaded, struct uwf_edits *edits_out);
