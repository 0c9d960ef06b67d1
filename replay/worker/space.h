/**
 * Maps a snapshot at its recorded addresses in this process. None of it is executable, and what was
 * not captured stays unmapped, so that touching it faults.
 */
#pragma once

#include "replay/worker/hand.h"

/**
 * With @exact, nothing of earlier cases remains, and the uncaptured bytes of a page hold @filler.
 * Without it, they may hold what an earlier case left, and switching cases costs no system call.
 * Returns false, with the address, if this process is itself in the way.
 */
bool uwf_space_load(const struct uwf_dealt_case *dealt, uint8_t filler, bool exact,
		    uint64_t *collision_addr_out);

/**
 * Maps the page of @addr, if @view has some of its bytes or it is a module's writable data. An
 * unwinder reads a personality routine's address there, and mostly makes no use of it, so filler
 * and two runs decide. With @always, any page that the process had is mapped. Async-signal-safe.
 * Returns whether it made a page.
 */
bool uwf_space_fault_in(const struct uwf_snapshot *view, uint64_t addr, bool always);

/** What is mapped at @addr, or NULL. */
const struct uwf_span *uwf_space_find(uint64_t addr);
