/**
 * Sends a module's system call instructions to UWF_STUB_ANSWER. A jump takes five bytes, so it also
 * replaces the instruction after the call or the one before it. Where neither has a known form, the
 * call stays as it is.
 */
#pragma once

#include "replay/in_place/copy/pages.h"

enum { UWF_CALL_SITES_MAX = 16, UWF_CALL_PATCH_MAX_SIZE = 8 };

struct uwf_call_site {
	struct uwf_range range;
	uint8_t original[UWF_CALL_PATCH_MAX_SIZE];
	/** A page within a jump's reach, where the program has nothing. */
	uint64_t trampoline_addr;
};

/** `{0}` has none. */
struct uwf_call_sites {
	struct uwf_call_site items[UWF_CALL_SITES_MAX];
	size_t count;
};

/** For the call @number, at which the handler has halted. It may move the pc, if it succeeds. */
bool uwf_call_sites_patch(struct uwf_call_sites *sites, struct uwf_pages *pages, uint64_t number);

/** Leaves the process's code and mappings as they were. No handler may be under way. */
void uwf_call_sites_restore(struct uwf_call_sites *sites, struct uwf_pages *pages);
