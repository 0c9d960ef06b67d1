/** Adds a snapshot for each distinct unwind rule to a corpus, for campaigns to start from. */
#pragma once

#include "capture/capture.h"
#include "fuzz/sweep/code/space.h"

struct uwf_seeds {
	struct uwf_capture capture;
	/** The hashes of the rules that have one, and the ids of the modules that are stored. */
	struct uwf_id_set rules, modules;
};

void uwf_seeds_init(struct uwf_seeds *seeds, const char *corpus_path,
		    const struct uwf_observer *observer);
void uwf_seeds_deinit(struct uwf_seeds *seeds);

/** Whether the rules at @place have no snapshot yet. */
bool uwf_seeds_want(const struct uwf_seeds *seeds, struct uwf_code_place place);

/** Adds a copy of @snapshot, if it is wanted. */
UWF_CHECKED struct uwf_error *uwf_seeds_offer(struct uwf_seeds *seeds, struct uwf_code_place place,
					      const struct uwf_snapshot *snapshot,
					      const struct uwf_origin *origin);
