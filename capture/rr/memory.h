/** Takes the mappings and stacks of one image from a replay that has stopped at its signals. */
#pragma once

#include "capture/placer.h"
#include "capture/rr/session.h"
#include "capture/walk.h"

/** Set the first three and leave the rest zero. */
struct uwf_rr_memory {
	const struct uwf_rr_trace *trace;
	struct uwf_rr_session *session;
	struct uwf_placer *placer;

	/** Of the latest snapshot. */
	const struct uwf_rr_signal *signal;
	const struct uwf_rr_image *image;
	struct uwf_process process;

	uint64_t maps_version;
	struct uwf_maps maps;
	/** Of `maps`, without and with rr's own mappings. Each is built when first needed. */
	struct uwf_layout *layouts[2];
	/** Built when first needed, for the layout with this id. */
	struct uwf_stack_walker *walker;
	struct uwf_id walker_layout_id;
};

void uwf_rr_memory_deinit(struct uwf_rr_memory *memory);

/** Gives @snapshot, which has the registers of @signal, its layout and its stacks. */
UWF_CHECKED struct uwf_error *uwf_rr_memory_take(struct uwf_rr_memory *memory,
						 const struct uwf_rr_signal *signal,
						 struct uwf_snapshot *snapshot);
