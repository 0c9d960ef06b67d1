/**
 * Maps a snapshot at its recorded addresses in this process. None of it is executable, and what was
 * not captured stays unmapped, so that touching it faults.
 */
#pragma once

#include "replay/worker/batch.h"

/**
 * Sends what this process maps before its first case far from where Linux puts libraries. A pointer
 * that is a bit off one of those must fault, and not find this process's own memory.
 */
void uwf_space_keep_clear(void);

/**
 * With @exact, nothing of earlier cases remains, and the uncaptured bytes of a page hold @filler.
 * Without it, they may hold what an earlier case left, and switching cases costs no system call.
 * Returns false, with the address, if this process is itself in the way.
 */
bool uwf_space_load(const struct uwf_loaded_case *loaded, uint8_t filler, bool exact,
		    uint64_t *collision_addr_out);

/**
 * Maps the page of @addr if @view has some of its bytes, or if it is a module's writable data,
 * which reads as a fill pattern. With @always, maps any page that the process had. Returns whether
 * it mapped or revealed a page. Async-signal-safe.
 */
bool uwf_space_fault_in(const struct uwf_snapshot *view, uint64_t addr, bool always);

/** Whether a page that was mapped in that way is still there. */
bool uwf_space_has_faulted_in(void);

/**
 * Makes @range writable, for a handler on the restored stack, and leaves @guard_size bytes below it
 * unmapped. It starts at a page. Returns false if this process is itself in the way.
 */
bool uwf_space_make_scratch(const struct uwf_snapshot *view, struct uwf_range range,
			    uint64_t guard_size);

/** Whether loading @snapshot has put all of its @region in place. */
bool uwf_space_holds(const struct uwf_snapshot *snapshot, const struct uwf_region *region);

/** Makes the next load copy the captured bytes again. */
void uwf_space_forget_contents(void);

enum uwf_hiding {
	UWF_HIDE,
	/** Undoes UWF_HIDE. */
	UWF_SHOW,
	/**
	 * Hides modules' pages for good, and more of them than was asked. Most runs touch none of
	 * a library that can be unloaded, so they cost no system call. An exact load undoes it.
	 */
	UWF_HIDE_LAZILY,
};

/** Denies all access to what is mapped in @range, or gives it back. */
void uwf_space_hide(struct uwf_range range, enum uwf_hiding hiding);

/** Undoes lazy hiding at @addr, except where @view unmaps. Returns whether there was any. */
bool uwf_space_reveal(const struct uwf_snapshot *view, uint64_t addr);

/** Whether this process has memory of its own at @addr. Async-signal-safe. */
bool uwf_space_is_own(uint64_t addr);

/** What is mapped at @addr, or NULL. */
const struct uwf_mapped_range *uwf_space_find(uint64_t addr);
