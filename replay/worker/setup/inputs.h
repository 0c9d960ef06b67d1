/**
 * What a target's `setup` can learn of a case. Cases that agree in all of it may share one call,
 * and no result then depends on which of them came first.
 */
#pragma once

#include "core/snapshot.h"

/** What counts only for a `setup` that has looked at it. The modules always count. */
enum uwf_setup_input {
	/** /proc/self/maps. */
	UWF_SETUP_MAPS = 1 << 0,
	/** The bounds of the thread's stack. */
	UWF_SETUP_STACK = 1 << 1,
	/** A module's writable data, which is mostly filler. */
	UWF_SETUP_DATA = 1 << 2,
};

/** Equal for views that agree in their modules, and in those @inputs. */
uint64_t uwf_setup_key(const struct uwf_snapshot *view, uint8_t filler, unsigned inputs);

/**
 * What a shared `setup` finds of @mapping in /proc/self/maps, which may be nothing. It gets code,
 * modules and the main stack at its limit. The rest differs from one snapshot to the next.
 */
struct uwf_range uwf_setup_listed_range(const struct uwf_layout *layout,
					const struct uwf_mapping *mapping);

/** The stack that holds the sp of @view, as far as it may grow. Empty if there is none. */
struct uwf_range uwf_setup_thread_stack(const struct uwf_snapshot *view);
