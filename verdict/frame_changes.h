/** What a handler has changed of the registers that the interrupted code gets back. */
#pragma once

#include "core/arch/arch.h"

struct uwf_frame_changes {
	/** What to group it by: the first register's name, or "vectors". */
	char subject[32];
	/** The first few changes. */
	char words[416];
};

/**
 * Compares two copies of a signal frame. False if they agree, apart from a call that the handler
 * has injected, whose return address is @word_below_sp. Allocates nothing.
 */
bool uwf_frame_changes_find(const struct uwf_arch *arch, struct uwf_reader before,
			    struct uwf_reader after, uint64_t word_below_sp,
			    struct uwf_frame_changes *changes_out);
