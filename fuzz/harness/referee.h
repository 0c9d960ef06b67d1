/** A forked process that is to a harness what a campaign is to its fuzzing worker. */
#pragma once

#include "fuzz/board.h"
#include "fuzz/harness/trial.h"

struct uwf_referee {
	struct uwf_board *board;
	/** Of the last candidate. */
	const struct uwf_ruling *ruling;
};

/** Also gives this process a worker's descriptors. The referee ends when this process does. */
struct uwf_referee uwf_referee_start(const struct uwf_kit *kit);
