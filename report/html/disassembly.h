/** The instructions around one address. */
#pragma once

#include "core/excerpt.h"

enum { UWF_LISTING_BEFORE_MAX = 7, UWF_LISTING_AFTER_MAX = 4 };

struct uwf_listing_line {
	uint64_t addr;
	char hex[2 * 16 + 1], mnemonic[32], operands[160];
};

struct uwf_listing {
	struct uwf_listing_line lines[UWF_LISTING_BEFORE_MAX + 1 + UWF_LISTING_AFTER_MAX];
	/** The line at the address is the one after `before_count` others. */
	size_t count, before_count;
};

/** @addr is where the excerpt's instruction is. The listing is empty for an unknown machine. */
void uwf_listing_init(struct uwf_listing *listing, const struct uwf_excerpt *excerpt,
		      uint64_t addr);
