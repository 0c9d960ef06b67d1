/** For the `unsafe` verdict: a trap at each libc function that is not signal-safe. */
#pragma once

#include "process/ptrace/sandbox.h"

/** The functions of one build of libc, by their ELF addresses. `{0}` is of none. */
struct uwf_unsafe_functions {
	struct uwf_id module_id;
	uint64_t *offsets;
	size_t count;
};

void uwf_unsafe_functions_deinit(struct uwf_unsafe_functions *functions);

/** The shared C library, or NULL. */
const struct uwf_placement *uwf_layout_find_libc(const struct uwf_layout *layout);

/** hlt, which faults where it stands. */
enum { UWF_TRAP_BYTE = 0xf4 };

struct uwf_trap {
	struct uwf_range range;
	uint8_t original;
	bool lifted;
};

struct uwf_traps {
	struct uwf_trap *items;
	size_t count;
};

/** Plans the traps for @layout, and keeps what it learns in @cache. @allowed_calls may be NULL. */
void uwf_traps_init(struct uwf_traps *traps, const struct uwf_layout *layout,
		    const char *allowed_calls, struct uwf_unsafe_functions *cache);
void uwf_traps_deinit(struct uwf_traps *traps);

/** Sets those in @range, whose bytes @buf holds. */
void uwf_traps_overlay(struct uwf_traps *traps, struct uwf_range range, uint8_t *buf);

/** Sets all traps, in a process that has the whole library. */
void uwf_traps_lay(struct uwf_traps *traps, const struct uwf_sandbox *sandbox);

struct uwf_trap *uwf_traps_find(const struct uwf_traps *traps, uint64_t addr);
void uwf_trap_lift(struct uwf_trap *trap, const struct uwf_sandbox *sandbox, bool lifted);

/** Puts back those that have been lifted. */
void uwf_traps_reset(struct uwf_traps *traps, const struct uwf_sandbox *sandbox);
