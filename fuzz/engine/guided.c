#include "fuzz/engine/guided.h"

#include "core/view.h"
#include "fuzz/engine/comparisons.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { PLACES_MAX = 96, NEAR_WORD_COUNT = 32, CHANGED_MAX = 2, TRIES_MAX = 4, EDITS_MAX = 16 };

/** Registers and stack words in one buffer, where libFuzzer can find compared values. */
struct words {
	struct uwf_edit places[PLACES_MAX];
	uint64_t values[PLACES_MAX];
	size_t count;
};

static void add(struct words *words, const struct uwf_snapshot *view, struct uwf_edit place)
{
	if (words->count == PLACES_MAX ||
	    (place.kind != UWF_EDIT_REG && place.kind != UWF_EDIT_MEM))
		return;
	uint64_t *value = &words->values[words->count];
	if (place.kind == UWF_EDIT_REG)
		*value = view->regs.value[place.where];
	else if (!uwf_memory_find(&view->memory, place.where) ||
		 !uwf_view_peek_word(view, place.where, value))
		return;
	place.size = UWF_WORD_SIZE;
	words->places[words->count++] = place;
}

static void fill(struct words *words, const struct uwf_mutant *mutant, bool takes_all)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, mutant->snapshot, mutant->edits, 0);
	// Prefer the place that was edited last, since it passed the previous comparison.
	if (!takes_all && mutant->edits->count && uwf_random_one_in(mutant->random, 2))
		add(words, &view,
		    mutant->edits->items[uwf_mutant_below(mutant, mutant->edits->count)]);
	if (words->count)
		return;
	for (unsigned reg = 0; reg < view.arch->dwarf_reg_count; reg++)
		add(words, &view, uwf_edit_reg(reg, 0, 0));
	for (uint64_t i = 0; i < NEAR_WORD_COUNT; i++)
		add(words, &view, uwf_edit_word(uwf_snapshot_sp(&view) + i * UWF_WORD_SIZE, 0, 0));
	UWF_EACH(place, mutant->aim->places, UWF_ROLE_COUNT)
		for (size_t i = 0; i < place->count; i++)
			if (place->items[i].kind == UWF_EDIT_MEM)
				add(words, &view, place->items[i]);
}

/** Finds a place that holds a compared value, and sets it to the comparison's constant. */
static void satisfy_comparison(struct uwf_random *random, uint8_t *bytes, size_t size)
{
	struct uwf_operands comparison;
	if (!uwf_comparisons_pick(random, &comparison))
		return;
	size_t chosen_off = 0, match_count = 0;
	for (size_t off = 0; off + comparison.size <= size; off += comparison.size)
		if (uwf_le_load(bytes + off, comparison.size) == comparison.seen &&
		    uwf_random_one_in(random, ++match_count))
			chosen_off = off;
	if (match_count)
		uwf_le_store(bytes + chosen_off, comparison.wanted, comparison.size);
}

static void set(const struct uwf_mutant *mutant, struct uwf_edit place, uint64_t value)
{
	bool is_pc = place.kind == UWF_EDIT_REG && place.where == mutant->snapshot->arch->pc_reg;
	uwf_mutant_set(mutant, place, value, is_pc ? UWF_CLASS_BAD_PC : UWF_CLASS_JUNK_POINTER);
}

void uwf_guided_mutate(const struct uwf_mutant *mutant)
{
	struct words words;
	words.count = 0;
	fill(&words, mutant, false);
	if (mutant->edits->count >= EDITS_MAX)
		uwf_edits_remove(mutant->edits, uwf_mutant_below(mutant, mutant->edits->count));
	uint64_t mutated[PLACES_MAX];
	size_t size = words.count * sizeof(*mutated), changed_count = 0;
	// A mutation that inserts or erases bytes shifts them all, which means nothing here.
	for (size_t tries = 0; !changed_count || changed_count > CHANGED_MAX; tries++) {
		if (tries == TRIES_MAX)
			return;
		uint8_t *bytes = memcpy(mutated, words.values, size);
		if (uwf_random_one_in(mutant->random, 2))
			satisfy_comparison(mutant->random, bytes, size);
		else
			LLVMFuzzerMutate(bytes, size, size);
		changed_count = 0;
		for (size_t i = 0; i < words.count; i++)
			changed_count += mutated[i] != words.values[i];
	}
	for (size_t i = 0; i < words.count; i++)
		if (mutated[i] != words.values[i])
			set(mutant, words.places[i], mutated[i]);
}

bool uwf_guided_replace(const struct uwf_mutant *mutant, struct uwf_operands operands, size_t index)
{
	struct words words;
	words.count = 0;
	fill(&words, mutant, true);
	uint8_t *bytes = (uint8_t *)words.values;
	// A narrow value may have been widened before it was compared.
	for (size_t size = uwf_min(operands.size, UWF_WORD_SIZE); size; size /= 2) {
		if (size < UWF_WORD_SIZE && (operands.seen | operands.wanted) >> 8 * size)
			break;
		for (size_t off = 0; off + size <= words.count * UWF_WORD_SIZE; off += size) {
			if (uwf_le_load(bytes + off, size) != operands.seen || index--)
				continue;
			uwf_le_store(bytes + off, operands.wanted, size);
			set(mutant, words.places[off / UWF_WORD_SIZE],
			    words.values[off / UWF_WORD_SIZE]);
			return true;
		}
	}
	return false;
}
