/** Unwinds a stopped process's threads with libdw, as far as real unwind tables lead. */
#pragma once

#include "capture/process.h"
#include "core/arch/arch.h"

struct uwf_stack_walker;

/** @layout is that of @maps. Only @process must outlive the walker. */
struct uwf_stack_walker *uwf_stack_walker_create(const struct uwf_arch *arch,
						 const struct uwf_process *process,
						 const struct uwf_maps *maps,
						 const struct uwf_layout *layout);
void uwf_stack_walker_destroy(struct uwf_stack_walker *walker);
UWF_DEFINE_AUTO(struct uwf_stack_walker, uwf_stack_walker_destroy)

/** Returns whether to go on. */
typedef bool uwf_stack_visitor(void *context, uint64_t pc, uint64_t sp);

/**
 * Visits the frames from @regs outwards. The first one that is in no known file is the last.
 * Returns whether the tables led all the way to the outermost frame.
 */
bool uwf_stack_walk(struct uwf_stack_walker *walker, const struct uwf_regs *regs,
		    uwf_stack_visitor *visit, void *context);
