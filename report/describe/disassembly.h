/** The instructions around one address, or in a range. */
#pragma once

#include "core/excerpt.h"
#include "core/snapshot.h"

enum { UWF_LISTING_BEFORE_MAX = 7, UWF_LISTING_AFTER_MAX = 4 };

struct uwf_listing_line {
	uint64_t addr, size;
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

/**
 * The instructions in @range that @view has. One is known to start at @anchor, where decoding
 * resumes if it has lost step or met missing bytes. Operands are given less @bias. The caller frees
 * them.
 */
struct uwf_listing_line *uwf_disassemble(const struct uwf_snapshot *view, struct uwf_range range,
					 uint64_t anchor, uint64_t bias, size_t *count_out);
