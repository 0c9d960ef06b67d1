/** Lists the blocks of each function that a campaign has reached. */
#pragma once

#include "fuzz/coverage/blocks.h"
#include "fuzz/output/reached.h"

/** Adds them to @reached. It walks on where no run has, so @blocks is no use for runs afterwards.
 */
void uwf_blocks_list(struct uwf_blocks *blocks, struct uwf_reached *reached);
