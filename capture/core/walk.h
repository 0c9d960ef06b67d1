/** Unwinds a core's threads with libdw, as far as real unwind tables lead. */
#pragma once

#include "capture/core/files.h"

struct uwf_core_walker;

/** All the arguments must outlive it. */
struct uwf_core_walker *uwf_core_walker_create(const struct uwf_core *core,
					       const struct uwf_layout *layout,
					       struct uwf_finder *finder);
void uwf_core_walker_destroy(struct uwf_core_walker *walker);
UWF_DEFINE_AUTO(struct uwf_core_walker, uwf_core_walker_destroy)

/** Returns whether to go on. */
typedef bool uwf_core_frame_visitor(void *context, uint64_t pc, uint64_t sp);

/** Visits the frames from @regs outwards. The first one that is in no known file is the last. */
void uwf_core_walk(struct uwf_core_walker *walker, const struct uwf_regs *regs,
		   uwf_core_frame_visitor *visit, void *context);
