/** Turns a process's mappings into a layout, finding its modules and storing each of them once. */
#pragma once

#include "capture/capture.h"
#include "capture/process.h"

/** Remembers the files of one source. Set `capture` and leave the rest zero. */
struct uwf_placer {
	struct uwf_capture *capture;
	struct uwf_id_set files;
	uint64_t unsettled_count;
	/** If set, modules go here, and there need be no `capture`. */
	struct uwf_id_set *kept_modules;
};

void uwf_placer_deinit(struct uwf_placer *placer);

/** The layout is sealed, and its modules are in the corpus but not loaded. */
UWF_CHECKED struct uwf_error *uwf_placer_build(struct uwf_placer *placer,
					       const struct uwf_process *process,
					       const struct uwf_maps *maps,
					       struct uwf_layout **layout_out);
