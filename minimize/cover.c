#include "minimize/cover.h"

#include "base/random.h"
#include "base/range.h"

#include <stdlib.h>

enum { DEFAULT_BUDGET_SIZE = 256 << 20, FIRST_CAPACITY = 1024, MORE_BYTES = 0x80 };

struct uwf_cover_set {
	struct uwf_id id;
	size_t off, count;
};

static void numbering_deinit(struct uwf_numbering *numbering)
{
	free(numbering->keys);
	free(numbering->numbers);
}

/** Where @key is or belongs. A key of 0 marks a free slot. */
static size_t find_slot(const struct uwf_numbering *numbering, uint64_t key)
{
	size_t mask = numbering->capacity - 1, slot = key & mask;
	while (numbering->keys[slot] && numbering->keys[slot] != key)
		slot = (slot + 1) & mask;
	return slot;
}

static void grow(struct uwf_numbering *numbering)
{
	UWF_AUTO(numbering_deinit) struct uwf_numbering old = *numbering;
	numbering->capacity = uwf_max(2 * old.capacity, FIRST_CAPACITY);
	numbering->keys = uwf_alloc(numbering->capacity, sizeof(*old.keys));
	numbering->numbers = uwf_alloc(numbering->capacity, sizeof(*old.numbers));
	for (size_t i = 0; i < old.capacity; i++) {
		if (!old.keys[i])
			continue;
		size_t slot = find_slot(numbering, old.keys[i]);
		numbering->keys[slot] = old.keys[i];
		numbering->numbers[slot] = old.numbers[i];
	}
}

static uint32_t number_of(struct uwf_numbering *numbering, uint64_t hash)
{
	if (numbering->count >= numbering->capacity / 4 * 3)
		grow(numbering);
	uint64_t key = hash ? hash : UINT64_MAX;
	size_t slot = find_slot(numbering, key);
	if (!numbering->keys[slot]) {
		numbering->keys[slot] = key;
		numbering->numbers[slot] = (uint32_t)numbering->count++;
	}
	return numbering->numbers[slot];
}

void uwf_cover_deinit(struct uwf_cover *cover)
{
	numbering_deinit(&cover->features);
	numbering_deinit(&cover->distinct_sets);
	free(cover->sets);
	uwf_bytes_deinit(&cover->members);
}

static int compare_numbers(const void *left, const void *right)
{
	return uwf_order(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void put_step(struct uwf_bytes *members, uint32_t step)
{
	for (; step >= MORE_BYTES; step >>= 7)
		uwf_bytes_put_u8(members, (uint8_t)(step | MORE_BYTES));
	uwf_bytes_put_u8(members, (uint8_t)step);
}

void uwf_cover_add(struct uwf_cover *cover, const struct uwf_id *id, const uint64_t *features,
		   size_t count)
{
	size_t known_count = cover->features.count, distinct_count = cover->distinct_sets.count;
	UWF_AUTO(uwf_freep) uint32_t *numbers = uwf_alloc(count, sizeof(*numbers));
	for (size_t i = 0; i < count; i++)
		numbers[i] = number_of(&cover->features, features[i]);
	size_t used_size = cover->members.size + cover->set_count * sizeof(*cover->sets);
	if (cover->features.count == known_count &&
	    used_size >= (cover->budget_size ? cover->budget_size : DEFAULT_BUDGET_SIZE))
		return;

	UWF_SORT(numbers, count, compare_numbers);
	struct uwf_cover_set set = {*id, cover->members.size, 0};
	uint64_t hash = 0;
	for (size_t i = 0; i < count; i++) {
		if (i && numbers[i] == numbers[i - 1])
			continue;
		put_step(&cover->members, numbers[i] - (i ? numbers[i - 1] : 0));
		hash = uwf_mix(hash, numbers[i]);
		set.count++;
	}
	if (number_of(&cover->distinct_sets, hash) == distinct_count ||
	    cover->features.count > known_count)
		*UWF_APPEND(cover->sets, cover->set_count) = set;
	else
		cover->members.size = set.off;
}

/** Adds @change to the use count of each feature of a set. Returns how many had been @value. */
static size_t tally(const struct uwf_cover *cover, size_t set, int32_t *uses, int32_t value,
		    int32_t change)
{
	size_t matches = 0, off = cover->sets[set].off;
	uint32_t number = 0;
	for (size_t i = 0; i < cover->sets[set].count; i++) {
		for (unsigned shift = 0, byte = MORE_BYTES; byte & MORE_BYTES; shift += 7) {
			byte = cover->members.data[off++];
			number += (byte & (MORE_BYTES - 1)) << shift;
		}
		matches += uses[number] == value;
		uses[number] += change;
	}
	return matches;
}

/**
 * Takes the set that adds most, again and again. What a set adds only falls, so each waits in the
 * list for its last known gain, and is counted again only when that list is the highest.
 */
static size_t pick_greedily(const struct uwf_cover *cover, int32_t *uses, size_t *picks)
{
	size_t top_gain = 0, pick_count = 0;
	for (size_t set = 0; set < cover->set_count; set++)
		top_gain = uwf_max(top_gain, cover->sets[set].count);
	// Both hold a set's index plus 1, or 0 at the end of a list.
	UWF_AUTO(uwf_freep) size_t *heads = uwf_alloc(top_gain + 1, sizeof(*heads));
	UWF_AUTO(uwf_freep) size_t *next = uwf_alloc(cover->set_count, sizeof(*next));
	for (size_t set = cover->set_count; set--;) {
		next[set] = heads[cover->sets[set].count];
		heads[cover->sets[set].count] = set + 1;
	}
	for (; top_gain; top_gain--) {
		while (heads[top_gain]) {
			size_t set = heads[top_gain] - 1, gain = tally(cover, set, uses, 0, 0);
			heads[top_gain] = next[set];
			if (gain == top_gain) {
				tally(cover, set, uses, 0, 1);
				picks[pick_count++] = set;
			} else {
				next[set] = heads[gain];
				heads[gain] = set + 1;
			}
		}
	}
	return pick_count;
}

void uwf_cover_choose(const struct uwf_cover *cover, struct uwf_id **ids, size_t *count)
{
	UWF_AUTO(uwf_freep) int32_t *uses = uwf_alloc(cover->features.count, sizeof(*uses));
	UWF_AUTO(uwf_freep) size_t *picks = uwf_alloc(cover->set_count, sizeof(*picks));
	// Later picks may have covered all that an earlier one was taken for.
	for (size_t i = pick_greedily(cover, uses, picks); i--;) {
		if (tally(cover, picks[i], uses, 1, 0))
			*UWF_APPEND(*ids, *count) = cover->sets[picks[i]].id;
		else
			tally(cover, picks[i], uses, 0, -1);
	}
}
