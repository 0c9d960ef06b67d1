/** Greedy set cover: chooses few sets that have between them every feature of all. */
#pragma once

#include "base/bytes.h"
#include "base/id.h"

/** Gives 64-bit hashes the numbers from 0 up, in the order in which they come. */
struct uwf_numbering {
	uint64_t *keys;
	uint32_t *numbers;
	size_t count, capacity;
};

/** `{0}` is an empty one, with the default budget. */
struct uwf_cover {
	/** Once the sets take this many bytes, only those with a new feature are considered. */
	size_t budget_size;
	struct uwf_numbering features, distinct_sets;
	struct uwf_cover_set *sets;
	size_t set_count;
	/** Each set's sorted feature numbers, as differences of 7 bits a byte. */
	struct uwf_bytes members;
};

void uwf_cover_deinit(struct uwf_cover *cover);

/** @features are well-mixed hashes, and may repeat. The first of equal sets wins. */
void uwf_cover_add(struct uwf_cover *cover, const struct uwf_id *id, const uint64_t *features,
		   size_t count);

/** Appends the ids of the chosen sets with UWF_APPEND. None of them could be left out. */
void uwf_cover_choose(const struct uwf_cover *cover, struct uwf_id **ids, size_t *count);
